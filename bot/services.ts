import type { Logger } from "pino";
import type { Engine } from "../engine/engine.js";
import type { Drafts } from "../engine/library/drafts.js";
import type { WorkflowTest } from "../engine/testing/parse.js";
import type { Delivery } from "./delivery/index.js";
import type { SlackDirectory } from "./directory/directory.js";
import type { Slack } from "./slack.js";
import type { Prefills } from "./start/prefills.js";

/** The parts of the product that handlers use. */
export interface Services {
  slack: Slack;
  engine: Engine;
  directory: SlackDirectory;
  logger: Logger;
  delivery: Delivery;
  drafts: Drafts;
  prefills: Prefills;
  /** Only in the playground. */
  readScripts?: ReadScripts;
}

/** The project's test files as they are now, and how many of them cannot be read. */
export type ReadScripts = () => Promise<{ tests: WorkflowTest[]; broken: number }>;
