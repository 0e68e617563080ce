import { catalogueOf, liveFaults } from "../../engine/design/live-check.js";
import { createTools } from "../../engine/tools/tools.js";
import { type Problem, sorted } from "../../engine/workflow/document.js";
import { readYaml } from "../../engine/workflow/yaml.js";
import { createLog } from "../log.js";
import type { Project } from "../project/load.js";

/** Starts or reaches the MCP servers that the workflows use, lists their tools, and calls none. */
export async function onlineProblems({ config, workflows }: Project): Promise<Problem[]> {
  const tools = createTools({ config, log: createLog({ level: "silent", secrets: config.secrets }) });
  const catalogue = catalogueOf(tools);
  try {
    const found = workflows.map(async ({ file, text, workflow }) => {
      const yaml = readYaml(text);
      const faults = await liveFaults(workflow, config, catalogue);
      return sorted(faults.map(({ path, message }) => ({ file, line: yaml.lineOf(path), message })));
    });
    return (await Promise.all(found)).flat();
  } finally {
    await tools.close();
  }
}
