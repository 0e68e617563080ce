import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { watch } from "chokidar";
import { debounce } from "es-toolkit/function";
import { isEqualWith } from "es-toolkit/predicate";
import getPort from "get-port";
import type { Logger } from "pino";
import pretty from "pino-pretty";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";
import type { Config } from "../../engine/config.js";
import { realmsOf } from "../../engine/sign-in/realm.js";
import { type Playground, startPlayground } from "../../playground/index.js";
import { type Provider, PROVIDER_URL, startProvider } from "../../playground/provider.js";
import { locateDatabase } from "../database.js";
import { stateFolder } from "../embedded/embedded.js";
import { addressFrom, listening, slackSettingsFrom } from "../environment.js";
import { logStrayErrors, stopRequested, Teardown } from "../lifetime.js";
import { createLogger } from "../logger.js";
import { installedApp } from "../manifest.js";
import { type Product, startProduct } from "../product.js";
import { loadProject, type Project } from "../project/load.js";
import { namedPeople, programAccounts } from "../project/named-people.js";

/** The playground has no login, so HOST does not apply. */
const host = "127.0.0.1";
/** An editor may write a file in several steps. */
const SETTLE = 150;

const load = (dir: string): Promise<Project> => loadProject(dir, process.env, { allowNoModel: true });

const loggerFor = ({ env, config }: Project): Logger =>
  createLogger({
    level: env.LOG_LEVEL ?? "warn",
    secrets: config.secrets,
    stream: pretty({ sync: true, ignore: "pid,hostname" }),
  });

export async function runDev({ dir }: { dir: string }): Promise<number> {
  let project = await load(dir);
  logStrayErrors(() => loggerFor(project));
  const teardown = new Teardown();
  try {
    const database = await locateDatabase(dir, project.env, "dev", loggerFor(project));
    teardown.add(database.release);
    const stopping = stopRequested();
    const playground = await openPlayground(project);
    teardown.add(playground.close);

    const address = {
      host,
      port: await getPort({ host, port: (Number(new URL(playground.url).port) % 65_535) + 1 }),
    };
    const slack = slackSettingsFrom(playground.env("http"));
    let provider: Provider | undefined;
    teardown.add(() => provider?.close());
    const start = async (next: Project): Promise<Product> => {
      provider ??= await providerFor(next);
      const started = await startProduct({
        use: "dev",
        project: next,
        databaseUri: database.uri,
        slack,
        address,
        logger: loggerFor(next),
      });
      playground.deliverTo(`${started.url}/slack/events`);
      return started;
    };
    addMissingAccounts(playground, project);
    await addMissingGroups(playground, project);
    let product: Product | undefined = await start(project);
    teardown.add(() => product?.stop());

    const reload = async (): Promise<void> => {
      const next = await load(dir);
      addMissingAccounts(playground, next);
      await addMissingGroups(playground, next);
      if (product && isSameConfig(next.config, project.config))
        await product.library.publishFiles(next.workflows);
      else {
        playground.deliverTo();
        await product?.stop();
        product = undefined;
        product = await start(next);
      }
      project = next;
      console.log(`Reloaded. ${workflowsOf(project)}`);
    };
    teardown.add(await onSave(dir, reload));

    console.log(`
Threadrun is running. Open ${playground.url} and type ${project.config.slack.runCommand}

${workflowsOf(project)}
No model key? Open the app's Home, then Workflows, and press Play on a scripted run.
Saved changes in ${dir} apply at once. The HTTP API is at ${product.url}/api. Ctrl-C stops.
`);
    await stopping;
    return 0;
  } finally {
    await teardown.run();
  }
}

/** An HTTP tool's schema is a function, made anew at each load, so its results are compared. */
const isSameConfig = (one: Config, other: Config): boolean =>
  isEqualWith(one, other, (a: unknown, b: unknown) =>
    typeof a === "function" && typeof b === "function" ? isDeepStrictEqual(a(), b()) : undefined,
  );

async function openPlayground({ env, config }: Project): Promise<Playground> {
  const wanted = addressFrom(env).port;
  const port = env.PORT ? wanted : await getPort({ host, port: wanted });
  const stateFile = join(await stateFolder(config.dir), "playground.json");
  return listening({ host, port }, startPlayground({ ...installedApp(config.slack), port, stateFile }));
}

/** Undefined if the project does not use it, or if its port is taken, as by another playground's. */
async function providerFor({ config }: Project): Promise<Provider | undefined> {
  if (!realmsOf(config).some(({ url }) => url.startsWith(`${PROVIDER_URL}/`))) return undefined;
  return startProvider(Number(new URL(PROVIDER_URL).port)).catch((error: Error) => {
    console.error(`The playground's provider was not started: ${error.message}`);
    return undefined;
  });
}

/** Without its account, a token, a trigger or a schedule could start nothing here. */
function addMissingAccounts(playground: Playground, project: Project): void {
  for (const account of programAccounts(project)) {
    if (playground.hasAccount(account)) continue;
    playground.addAccount(account);
    console.log(`Added the account ${account} to the playground.`);
  }
}

const approvers = ["approver", "second-approver"];
/** By the part that a group plays. For any other, the initiator. */
const standIns = new Map([
  ...["admin", "developer", "reviewer"].map((role): [string, string[]] => [role, [role]]),
  ...["approver", "approvers", "to"].map((part): [string, string[]] => [part, approvers]),
]);

/** A project names the groups of its real workspace, and has to work here unchanged. */
async function addMissingGroups(playground: Playground, project: Project): Promise<void> {
  const own = new Set(Object.keys(project.config.groups).map((name) => name.toLowerCase()));
  const missing = new Map<string, Set<string>>();
  for (const { name, isGroup, part } of namedPeople(project)) {
    const handle = name.toLowerCase();
    if (!isGroup || own.has(handle) || playground.hasGroup(name)) continue;
    missing.set(handle, new Set([...(missing.get(handle) ?? []), ...(standIns.get(part) ?? ["initiator"])]));
  }
  for (const [handle, members] of missing) {
    await playground.setGroup(handle, [...members]);
    console.log(`Added the group ${handle} to the playground, with: ${[...members].join(", ")}`);
  }
}

const workflowsOf = ({ workflows }: Project): string =>
  `Workflows: ${workflows.map(({ workflow }) => workflow.name).join(", ") || "none yet"}`;

/** Runs `reload` after each save of the config or a workflow, one at a time. Resolves to the way to stop. */
async function onSave(dir: string, reload: () => Promise<void>): Promise<() => Promise<void>> {
  const watched = /^$|^\.env$|^threadrun\.ya?ml$|^workflows($|[\\/])/i;
  const watcher = watch(dir, { ignoreInitial: true, ignored: (path) => !watched.test(relative(dir, path)) });
  const report = (error: unknown): void =>
    console.error(`${(error as Error).message}\nNothing was reloaded. Fix that and save again.`);
  const reloads = new KeyedQueue();
  const reloadSoon = debounce(() => void reloads.add(dir, reload).catch(report), SETTLE);
  watcher.on("error", report).on("all", () => reloadSoon());
  await new Promise<void>((resolve) => watcher.once("ready", resolve));
  return async () => {
    await watcher.close();
    reloadSoon.cancel();
    // Waits for a reload that is under way.
    await reloads.add(dir, async () => {});
  };
}
