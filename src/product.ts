// Where the parts are put together. `serve`, `dev` and the tests all start the product here.
import type { Logger } from "pino";
import { listenForAuthoring } from "../bot/authoring/index.js";
import { createBot } from "../bot/bot.js";
import { PrivateChannels } from "../bot/delivery/channel/create.js";
import { fetchAttachment } from "../bot/delivery/download.js";
import { Delivery } from "../bot/delivery/index.js";
import { type RateLimits, slackLimits } from "../bot/delivery/slack/rate-limiter.js";
import { listenForDetails } from "../bot/details/index.js";
import { SlackDirectory } from "../bot/directory/directory.js";
import { listenForHome } from "../bot/home/index.js";
import { deliveriesSection, listenForDraining, signalsSection, workersSection } from "../bot/home/outside.js";
import { listenForSchedules, schedulesSection, tellOfRefusal } from "../bot/home/schedules.js";
import { explain } from "../bot/errors.js";
import { tellOfRefusedEvent } from "../bot/messages/watched.js";
import { listenForSignIns } from "../bot/sign-in/listen.js";
import { createSlack, type SlackSettings } from "../bot/slack.js";
import { createAgent } from "../engine/agent/agent.js";
import { type Clock, systemClock } from "../engine/async/clock.js";
import { Engine } from "../engine/engine.js";
import { Drafts } from "../engine/library/drafts.js";
import { WorkflowLibrary } from "../engine/library/library.js";
import { Schedules } from "../engine/schedules/schedules.js";
import { SignIns } from "../engine/sign-in/sign-ins.js";
import { Signals } from "../engine/signals/signals.js";
import { createBlobs } from "../engine/store/blobs.js";
import type { Database } from "../engine/store/database.js";
import { RunFeed } from "../engine/store/run-feed.js";
import { useProxy } from "../engine/proxy.js";
import { formatProblem } from "../engine/workflow/document.js";
import { createTools } from "../engine/tools/tools.js";
import { Deliveries } from "../engine/triggers/deliveries.js";
import { Workers } from "../engine/workers/workers.js";
import { Jobs } from "../jobs/jobs.js";
import { scheduleUpkeep } from "../jobs/upkeep.js";
import { readReference, scriptsOf } from "./authoring.js";
import { keepPlaygroundOut, keysFor, reachDatabase } from "./database.js";
import { type Address, listening } from "./environment.js";
import { Teardown } from "./lifetime.js";
import type { Project } from "./project/load.js";
import { createServer } from "./server.js";
import { startTracing } from "./telemetry/tracing.js";

/** Slow enough that a scripted reply is seen to stream. */
const SCRIPT_PAUSE = 300;

export interface ProductOptions {
  use: "serve" | "dev";
  project: Project;
  databaseUri: string;
  slack: SlackSettings;
  address: Address;
  logger: Logger;
  /** Calls a minute, where they differ from what Slack grants. */
  slackLimits?: Partial<RateLimits>;
  deliveryClock?: Clock;
}

export interface Product {
  url: string;
  engine: Engine;
  database: Database;
  library: WorkflowLibrary;
  /** Takes no more requests, lets the work in flight finish, and hands the rest over. */
  stop(): Promise<void>;
}

/** Never waits for Slack, a model or an MCP server. If it fails, nothing is left running. */
export async function startProduct(options: ProductOptions): Promise<Product> {
  const teardown = new Teardown();
  try {
    return await assemble(options, teardown);
  } catch (error) {
    await teardown.run();
    throw error;
  }
}

async function assemble(options: ProductOptions, teardown: Teardown): Promise<Product> {
  const { project, address, logger } = options;
  const { config } = project;
  for (const warning of project.warnings) logger.warn(formatProblem(warning));
  useProxy(config.proxy);

  const database = await reachDatabase(options.databaseUri);
  const { connection } = database;
  teardown.add(() => connection.close());
  await keepPlaygroundOut(database, options.use);

  const library = await WorkflowLibrary.open(database);
  const slack = createSlack(options.slack, logger);
  const directory = new SlackDirectory(slack, config, logger);
  const blobs = createBlobs(connection);
  const agent = createAgent({ config, blobs, logger, scriptPause: SCRIPT_PAUSE });
  const signIns = new SignIns(database, config, await keysFor(config.dir, project.env, options.use), logger);
  const tools = createTools({ config, logger, connections: signIns.connections });
  teardown.add(() => tools.close());
  const engine = new Engine({
    database,
    config,
    directory,
    library,
    logger,
    signIns,
    effects: {
      tools,
      agent,
      blobs,
      threadUrl: (run): Promise<string | undefined> => delivery.permalink(run),
    },
  });
  const tracing = await startTracing(engine, project.env);
  teardown.add(() => tracing.close());

  const jobs = new Jobs({ connection, quiet: engine.quiet }, logger);
  const schedules = new Schedules(engine, connection, tellOfRefusal({ slack, engine, logger }));
  const signals = await Signals.open(engine, database);
  const workers = new Workers(engine, database);
  const deliveries = new Deliveries(engine, connection, tellOfRefusedEvent({ slack, engine, logger }));
  scheduleUpkeep(jobs, { engine, library, schedules, signals, workers, deliveries });

  const privateChannels = new PrivateChannels(engine);
  const delivery = new Delivery({
    connection,
    feed: new RunFeed(database),
    engine,
    slack,
    directory,
    blobs,
    logger,
    clock: options.deliveryClock ?? systemClock,
    limits: { ...slackLimits, ...options.slackLimits },
    owedHandlers: {
      channel: (run, _work, state) => privateChannels.create(run, state),
      attachment: (run, { name }) => fetchAttachment(engine, blobs, run, name),
      approvers: (run) => engine.countApprovers(run.id),
    },
  });
  const drafts = new Drafts(library, config, tools);
  const readScripts = options.use === "dev" ? scriptsOf(config, library) : undefined;
  const bot = createBot(
    { slack, engine, directory, delivery, drafts, logger, readScripts },
    deliveries,
    connection,
  );
  listenForSignIns(bot.listeners, signIns);
  listenForDetails(bot.listeners, connection, jobs.alarm.bind(jobs));
  const workflows = listenForAuthoring(bot.listeners, { tools, blobs, reference: readReference });
  listenForDraining(bot.listeners, workers);
  listenForHome(bot.listeners, connection, {
    workflows: listenForSchedules(bot.listeners, schedules, workflows),
    operations: [
      workersSection(workers, config),
      schedulesSection(engine, schedules),
      signalsSection(signals),
      deliveriesSection(deliveries),
    ],
  });

  await Promise.all(Object.values(connection.models).map((model) => model.init()));

  // The port comes first: a process that cannot have it must not publish workflows or take over work.
  const server = createServer({
    engine,
    blobs,
    signals,
    workers,
    directory,
    bot,
    deliveries,
    signIns,
    logger,
  });
  teardown.add(() => server.close());
  const url = await listening(address, server.listen(address));

  await signIns.open(new URL(url).port);
  await library.publishFiles(project.workflows);
  void tools.warmUp();
  await engine.open();
  teardown.add(() => engine.close());
  delivery.start();
  teardown.add(() => delivery.stop());
  teardown.add(() => deliveries.stop());
  await jobs.start();
  teardown.add(() => jobs.stop());
  bot.start();
  // Else a wrong token would show only when someone first needed Slack.
  slack.identity().catch((error: unknown) => logger.warn(`Slack cannot be used yet. ${explain(error)}`));
  teardown.add(() => bot.stop());
  server.admit();
  teardown.add(() => server.close());

  return { url, engine, database, library, stop: () => teardown.run() };
}
