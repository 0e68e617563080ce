import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inject } from "vitest";
import { stringify } from "yaml";

/** By path. An object is written as YAML. */
export type Files = Record<string, string | Buffer | object>;

/** Writes files into `dir`, by default a new folder that goes when the tests end. */
export function writeFolder(files: Files = {}, dir = mkdtempSync(join(inject("scratch"), "project-"))) {
  for (const [path, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), isRaw ? content : stringify(content, { aliasDuplicateObjects: false }));
  }
  return dir;
}
