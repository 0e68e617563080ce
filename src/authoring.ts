// What authoring needs from the disk.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ReadScripts } from "../bot/authoring/test-runs.js";
import type { Config } from "../engine/config.js";
import type { Library } from "../engine/ports.js";
import { packageRoot } from "./package-root.js";
import { loadTests } from "./project/tests.js";

export const readReference = (): Promise<string> => readFile(join(packageRoot, "docs/workflows.md"), "utf8");

export function scriptsOf(config: Config, library: Library): ReadScripts {
  return async () => {
    const loaded = await loadTests(config, await library.active());
    const tests = loaded.flatMap(({ test }) => test ?? []);
    return { tests, broken: loaded.length - tests.length };
  };
}
