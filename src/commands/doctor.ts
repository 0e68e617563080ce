import { WebClient } from "@slack/web-api";
import { compact } from "es-toolkit/array";
import type { Logger } from "pino";
import { SlackDirectory } from "../../bot/directory/directory.js";
import { codeOf, explain } from "../../bot/errors.js";
import { liveChecks } from "../../bot/live/index.js";
import type { Check } from "../../bot/live/trial.js";
import { createSlack, type Slack } from "../../bot/slack.js";
import { contextTokensOf, hasPrice } from "../../engine/agent/catalog.js";
import { probeModel } from "../../engine/agent/probe.js";
import type { Config, Environment } from "../../engine/config.js";
import { useProxy } from "../../engine/proxy.js";
import { mayStart } from "../../engine/rules/access.js";
import { createRedactor } from "../../engine/secrets.js";
import { needsPeople, realmsOf } from "../../engine/sign-in/realm.js";
import { countUnreadable, returnUrlOf } from "../../engine/sign-in/sign-ins.js";
import { createTools } from "../../engine/tools/tools.js";
import { describeTrigger, eventTriggersOf, userOf } from "../../engine/workflow/event-triggers.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { listed } from "../../engine/workflow/suggest.js";
import { count, visible } from "../../views/text.js";
import { connect, keysFor } from "../database.js";
import { addressFrom, slackSettingsFrom } from "../environment.js";
import { stopRequested } from "../lifetime.js";
import { createLogger } from "../logger.js";
import { installedApp } from "../manifest.js";
import { loadProject, loadSettings, type Settings } from "../project/load.js";
import { namedPeople } from "../project/named-people.js";
import { print, printJson } from "./output.js";

const TOKEN_CHECK = "Slack token";

interface DoctorOptions {
  dir: string;
  json?: boolean;
  /** The channel of the live trial, as typed. */
  live?: string;
}

/** Every check runs, whatever came of the others, so that one go shows all that needs mending. */
export async function runDoctor({ dir, json, live }: DoctorOptions): Promise<number> {
  const settings = await loadSettings(dir, process.env, { allowUnsetEnv: true });
  const { config } = settings;
  useProxy(config.proxy);
  const logger = createLogger({ level: "silent", secrets: config.secrets });
  const found = await Promise.all([
    check("Project", () => tryProject(dir)),
    check("Database", () => tryDatabase(dir, settings)),
    slackChecks(settings, logger),
    modelChecks(config),
    serverChecks(config, logger),
    realmsOf(config).some(needsPeople) ? check("Sign-ins", () => trySignIns(dir, settings)) : [],
  ]);
  const isSignedIn = found.flat().some(({ name, ok }) => name === TOKEN_CHECK && ok);
  if (live !== undefined && isSignedIn) found.push(await tryLive(settings, logger, live));
  const redactor = createRedactor(config.secrets);
  const checks = found.flat().map((one) => ({ ...one, detail: redactor.text(one.detail) }));
  const failed = checks.filter(({ ok }) => ok === false).length;
  if (json) await printJson({ ok: failed === 0, checks });
  else await print([...checks.map(lineOf), `\n${verdictOn(checks, failed)}\n`]);
  return failed === 0 ? 0 : 1;
}

function verdictOn(checks: Check[], failed: number): string {
  if (failed > 0) return `${failed} of ${checks.length} checks failed.`;
  return checks.every(({ ok }) => ok) ? "Everything works." : "Everything that could be tried works.";
}

const lineOf = ({ name, ok, detail }: Check): string =>
  `${ok === null ? "skip" : ok ? "ok  " : "FAIL"}  ${name}: ${visible(detail).replaceAll("\n", "\n      ")}\n`;

async function check(name: string, attempt: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await attempt() };
  } catch (error) {
    return { name, ok: false, detail: explain(error) };
  }
}

async function tryProject(dir: string): Promise<string> {
  const { workflows } = await loadProject(dir, process.env);
  return `The config and ${count(workflows.length, "workflow")} are valid.`;
}

async function tryDatabase(dir: string, { env }: Settings): Promise<string> {
  const connection = await connect(dir, env, "command");
  await connection.close();
  return `${env.MONGODB_URI ? "The one in MONGODB_URI" : "The embedded one"} takes reads and writes.`;
}

async function trySignIns(dir: string, { config, env }: Settings): Promise<string> {
  const keys = await keysFor(dir, env, "command");
  keys.first();
  const connection = await connect(dir, env, "command");
  const unreadable = await countUnreadable(connection.database, keys).finally(() => connection.close());
  if (unreadable) throw new Error(unreadable);
  return `The key opens all that are stored. Providers send browsers back to ${returnUrlOf(config, addressFrom(env).port)}.`;
}

async function slackChecks({ config, env }: Settings, logger: Logger): Promise<Check[]> {
  let slack: Slack | undefined;
  let granted: string[] | undefined;
  const token = await check(TOKEN_CHECK, async () => {
    slack = createSlack(slackSettingsFrom(env), logger);
    const [{ user, team, response_metadata }] = await Promise.all([
      slack.prompt.auth.test(),
      slack.identity(),
    ]);
    granted = response_metadata?.scopes;
    return `Signed in to ${team} as ${user}.`;
  });
  if (!slack || !token.ok) return [token];
  const signedIn = slack;
  const others = await Promise.all([
    check("Slack scopes", async () => compareScopes(config, granted)),
    check("Slack events", () => tryEvents(signedIn)),
    check("People", () => tryPeople(signedIn, config, logger)),
    triggerChecks(signedIn, config, logger),
  ]);
  return [token, ...others.flat()];
}

/** It comes after the other checks, since from here on Ctrl-C waits for the clean-up. */
function tryLive({ config, env }: Settings, logger: Logger, channel: string): Promise<Check[]> {
  const slack = createSlack(slackSettingsFrom(env), logger);
  const stop = new AbortController();
  void stopRequested().then(() => {
    console.error("Cleaning up in Slack. Press Ctrl-C again to leave it as it is.");
    stop.abort();
  });
  return liveChecks(slack, new SlackDirectory(slack, config, logger), channel, stop.signal);
}

function compareScopes(config: Config, granted: string[] | undefined): string {
  if (!granted) return "Slack did not say which are granted.";
  const missing = (installedApp(config.slack).scopes ?? []).filter((scope) => !granted.includes(scope));
  if (missing.length === 0) return "All that the manifest asks for are granted.";
  throw new Error(`The app lacks ${missing.join(", ")}. Update it from manifest.yml and reinstall it.`);
}

async function tryEvents(slack: Slack): Promise<string> {
  const { appToken } = slack.settings;
  if (!appToken)
    return "By HTTP. Slack must reach POST /slack/events; the signing secret cannot be tried from here.";
  // Both tokens would work, and no click would ever arrive.
  const { user } = await slack.prompt.users.info({ user: (await slack.identity()).userId });
  const [botsApp, tokensApp] = [user?.profile?.api_app_id, /^xapp-1-(A\w+)-/.exec(appToken)?.[1]];
  if (botsApp && tokensApp && botsApp !== tokensApp) {
    throw new Error(
      `SLACK_BOT_TOKEN is of the app ${botsApp}, and SLACK_APP_TOKEN of ${tokensApp}. Take both from one app.`,
    );
  }
  await new WebClient(appToken, slack.clientOptions()).apps.connections.open().catch((error: unknown) => {
    const code = codeOf(error);
    if (!code) throw error;
    throw new Error(
      `Slack refuses SLACK_APP_TOKEN (${code}). Turn on Socket Mode, and make an app-level token with connections:write.`,
    );
  });
  return "By Socket Mode. Slack accepts the app token.";
}

async function tryPeople(slack: Slack, config: Config, logger: Logger): Promise<string> {
  // A broken workflow is for the Project check to report.
  const project = await loadProject(config.dir, process.env, { allowUnsetEnv: true }).catch(() => undefined);
  const directory = new SlackDirectory(slack, config, logger);
  const missing = new Set<string>();
  for (const { name, isGroup, file } of namedPeople({ config, workflows: project?.workflows ?? [] })) {
    const isKnown = isGroup
      ? (await directory.missingGroups([name])).length === 0
      : await directory.actor(name);
    if (!isKnown) missing.add(`${name} (${file})`);
  }
  if (missing.size === 0) return "Slack knows every user and group that the project names.";
  throw new Error(
    `Slack does not know ${listed([...missing])}. Name users and groups of your workspace there.`,
  );
}

/** Nobody is at hand when an event comes, so what would refuse its start is tried now. */
async function triggerChecks(slack: Slack, config: Config, logger: Logger): Promise<Check[]> {
  const project = await loadProject(config.dir, process.env, { allowUnsetEnv: true }).catch(() => undefined);
  const directory = new SlackDirectory(slack, config, logger);
  const checks = (project?.workflows ?? []).flatMap(({ workflow }) =>
    eventTriggersOf(workflow).map((trigger) =>
      check(`Trigger of ${workflow.name}`, async () => {
        const [user, from] = [userOf(trigger, config.webhooks), describeTrigger(trigger)];
        const actor = await directory.actor(user);
        if (!actor || !mayStart(workflow, actor))
          throw new Error(
            `Runs from ${from} start as ${user}, who may not start it. Change "as", or its initiators.`,
          );
        const thread = workflow.audience === "channel" ? trigger.channel : undefined;
        for (const channel of compact([thread, trigger.message?.channel])) {
          const objection = await directory.objectionTo(channel, actor.id);
          if (objection) throw new Error(`In ${channel}, ${user} would be told: ${objection}`);
        }
        return `Runs from ${from} can start as ${user}.`;
      }),
    ),
  );
  return Promise.all(checks);
}

/** Each entry once, under the first environment that has it in that form. */
function distinct<Entry>(
  config: Config,
  entriesOf: (environment: Environment) => Record<string, Entry>,
): { environment: string; name: string; entry: Entry; label: string }[] {
  const seen = new Set<string>();
  return config.environments.flatMap((environment, index) =>
    Object.entries(entriesOf(environment)).flatMap(([name, entry]) => {
      const form = stringifyJson([name, entry]);
      if (seen.has(form)) return [];
      seen.add(form);
      return [
        {
          environment: environment.name,
          name,
          entry,
          label: index === 0 ? name : `${name} (${environment.name})`,
        },
      ];
    }),
  );
}

function modelChecks(config: Config): Promise<Check[]> {
  return Promise.all(
    distinct(config, ({ models }) => models).map(({ name, entry, label }) =>
      check(`Model ${label}`, async () => {
        const problem = await probeModel(name, entry, config.secrets);
        if (problem) throw new Error(problem);
        const price = hasPrice(entry)
          ? ""
          : " No price is known for it, so cost and dailyCost cannot hold it; set price.";
        return `${entry.model} calls tools. Its context is taken to be ${count(contextTokensOf(entry), "token")}.${price}`;
      }),
    ),
  );
}

function serverChecks(config: Config, logger: Logger): Promise<Check[]> {
  const tools = createTools({ config, logger });
  const checksOf = (kind: string, section: "mcpServers" | "httpServers"): Promise<Check>[] =>
    distinct<unknown>(config, (environment) => environment[section]).map(({ environment, name, label }) =>
      check(`${kind} server ${label}`, () => tools.probe(environment, name)),
    );
  const checks = [...checksOf("MCP", "mcpServers"), ...checksOf("HTTP", "httpServers")];
  return Promise.all(checks).finally(() => tools.close());
}
