import { catalogueOf, liveFaults, liveWarnings } from "../../engine/design/live-check.js";
import { createTools } from "../../engine/tools/tools.js";
import type { Problem } from "../../engine/workflow/document.js";
import { createLogger } from "../logger.js";
import { type Findings, located } from "../project/findings.js";
import type { Project } from "../project/load.js";
import { unpricedModels } from "../project/unpriced.js";

/** Starts or reaches the MCP servers that the workflows use, lists their tools, and calls none. */
export async function checkOnline({ config, workflows, others }: Project): Promise<Findings> {
  const tools = createTools({ config, logger: createLogger({ level: "silent", secrets: config.secrets }) });
  const catalogue = catalogueOf(tools);
  try {
    const found = async (faultsIn: typeof liveWarnings): Promise<Problem[]> => {
      const each = workflows.map(async (entry) =>
        located(entry, await faultsIn(entry.workflow, config, catalogue, others)),
      );
      return (await Promise.all(each)).flat();
    };
    const unpriced = await found(async (workflow) => unpricedModels(workflow, config));
    const faults = (lackingSignIn: boolean): Promise<Problem[]> =>
      found(async (...subject) =>
        (await liveFaults(...subject)).filter(({ lacksSignIn = false }) => lacksSignIn === lackingSignIn),
      );
    const warnings = [...(await faults(true)), ...(await found(liveWarnings)), ...unpriced];
    return { problems: await faults(false), warnings };
  } finally {
    await tools.close();
  }
}
