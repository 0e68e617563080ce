import { cpSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { packageRoot } from "../../src/package-root.js";
import { writeFolder } from "./folder.js";

const isShipped = (path: string) => !/^(\.|notice-|state$)/.test(basename(path));

/** A fresh copy of examples/, whose servers find their packages as they do in a checkout. */
export function copyExamples() {
  const dir = writeFolder();
  cpSync(join(packageRoot, "examples"), dir, { recursive: true, filter: isShipped });
  symlinkSync(join(packageRoot, "node_modules"), join(dir, "node_modules"), "junction");
  return dir;
}
