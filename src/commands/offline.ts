import { destination } from "pino";
import { Engine } from "../../engine/engine.js";
import { WorkflowLibrary } from "../../engine/library/library.js";
import type { Directory } from "../../engine/ports.js";
import type { Database } from "../../engine/store/database.js";
import { connect } from "../database.js";
import { createLogger } from "../logger.js";
import { loadSettings, type Settings } from "../project/load.js";

const unasked = (): Promise<never> =>
  Promise.reject(new Error("This command does not ask Slack who people are."));
const noDirectory: Directory = { actor: unasked, members: unasked, objectionTo: unasked, isOpenTo: unasked };

/** For a command that works on the database directly. The engine starts no effects; a server takes them up. */
export async function withEngine<Value>(
  dir: string,
  work: (parts: Settings & { engine: Engine; database: Database }) => Promise<Value>,
): Promise<Value> {
  const settings = await loadSettings(dir, process.env, { allowUnsetEnv: true });
  const { config, env } = settings;
  const logger = createLogger({ level: "warn", secrets: config.secrets, stream: destination(2) });
  const connection = await connect(dir, env, "command");
  try {
    const { database } = connection;
    const library = await WorkflowLibrary.open(database);
    const engine = new Engine({ database, config, directory: noDirectory, library, logger });
    await engine.open();
    return await work({ ...settings, engine, database }).finally(() => engine.close());
  } finally {
    await connection.close();
  }
}
