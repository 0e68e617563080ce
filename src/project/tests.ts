import { join } from "node:path";
import type { Config } from "../../engine/config.js";
import { parseTest, type WorkflowTest } from "../../engine/testing/parse.js";
import type { Problem } from "../../engine/workflow/document.js";
import type { Workflow } from "../../engine/workflow/types.js";
import { ProjectError, readText, yamlFilesIn } from "./files.js";

export interface LoadedTest {
  file: string;
  /** Set only if there are no problems. */
  test?: WorkflowTest;
  problems: Problem[];
}

export async function loadTests(config: Config, sources: { workflow: Workflow }[]): Promise<LoadedTest[]> {
  const workflows = sources.map(({ workflow }) => workflow);
  const loaded: LoadedTest[] = [];
  for (const file of await yamlFilesIn(config.dir, "tests")) {
    try {
      const text = await readText(join(config.dir, file), file);
      loaded.push({ file, ...parseTest(text, file, workflows, config) });
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      loaded.push({ file, problems: error.problems });
    }
  }
  return loaded;
}
