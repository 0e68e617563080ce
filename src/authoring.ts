// What authoring needs from the disk.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ReadScripts } from "../bot/services.js";
import type { Config } from "../engine/config.js";
import type { Library } from "../engine/ports.js";
import { startBy } from "../engine/testing/events.js";
import type { WorkflowTest } from "../engine/testing/parse.js";
import { packageRoot } from "./package-root.js";
import { loadTests } from "./project/tests.js";

export async function readReference(): Promise<string> {
  const pages = ["reference/workflows.md", "reference/triggers.md", "concepts/approvals.md"].map((page) =>
    readFile(join(packageRoot, "docs", page), "utf8"),
  );
  return (await Promise.all(pages)).join("\n");
}

export function scriptsOf(config: Config, library: Library): ReadScripts {
  return async () => {
    const loaded = await loadTests(config, await library.active());
    const tests = loaded.flatMap(({ test }) => test ?? []);
    return { tests: tests.flatMap((test) => playable(config, test)), broken: loaded.length - tests.length };
  };
}

/** Whoever plays a test takes its steps by hand, and so cannot send its later events. */
function playable(config: Config, test: WorkflowTest): WorkflowTest[] {
  if (test.steps.some(({ event }) => event)) return [];
  if (!test.event) return [test];
  const started = startBy(config, test.workflow, test.event);
  return "ok" in started ? [] : [{ ...test, inputs: started.inputs, environment: started.environment }];
}
