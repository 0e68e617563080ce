import { locateDatabase } from "../database.js";
import { addressFrom, slackSettingsFrom } from "../environment.js";
import { logStrayErrors, stopRequested } from "../lifetime.js";
import { createLogger } from "../logger.js";
import { type ProductOptions, startProduct } from "../product.js";
import { loadProject } from "../project/load.js";
import { version } from "../version.js";

export async function runServe(
  { dir }: { dir: string },
  slackLimits?: ProductOptions["slackLimits"],
): Promise<number> {
  const project = await loadProject(dir, process.env);
  const { env, config, workflows } = project;
  const slack = slackSettingsFrom(env);
  const address = addressFrom(env);
  const logger = createLogger({ level: env.LOG_LEVEL, secrets: config.secrets });
  logStrayErrors(() => logger);

  const { uri, release } = await locateDatabase(dir, env, "serve", logger);
  try {
    const stopping = stopRequested();
    const product = await startProduct({
      use: "serve",
      project,
      databaseUri: uri,
      slack,
      address,
      logger,
      slackLimits,
    });
    const mode = slack.appToken ? "socket" : "http";
    logger.info(
      { version, url: product.url, slack: mode, workflows: workflows.length },
      "Threadrun is serving",
    );
    await stopping;
    logger.info("Stopping once the calls in flight have finished");
    try {
      await product.stop();
      logger.info("Stopped");
      return 0;
    } catch (error) {
      logger.error(
        { err: error },
        "Stopped without handing over; the next process takes the work up as after a crash",
      );
      return 1;
    }
  } finally {
    await release();
  }
}
