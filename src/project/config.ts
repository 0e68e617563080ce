import { resolve } from "node:path";
import { uniqBy } from "es-toolkit/array";
import { type Config, serversOf } from "../../engine/config.js";
import type { Secret } from "../../engine/secrets.js";
import { KEY_VARIABLE, keysIn } from "../../engine/sign-in/keys.js";
import { type Fault, parseDocument, type Problem, sorted } from "../../engine/workflow/document.js";
import type { Path } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";
import { configSchema, type WrittenConfig } from "./config-schema.js";
import { environmentsOf } from "./environments.js";
import { secretsOf } from "./models.js";
import { adoptServers, type Adoption } from "./other-clients.js";
import { proxyFrom } from "./proxy.js";
import { type Env, type Filled, fillVariables, passwordsIn } from "./variables.js";
import { secretsUnderVars } from "./vars.js";

export interface ConfigOptions {
  /** Leaves out a model or API token whose variables are unset, and accepts agent tasks while there is no model. */
  allowNoModel?: boolean;
  /** Accepts unset variables, for commands that call no model or server. Their values are stand-ins. */
  allowUnsetEnv?: boolean;
  /** The name to use in problems. */
  file?: string;
}

export interface ParsedConfig {
  /** Set only if there are no problems. */
  config?: Config;
  /** What could be read despite the problems, for checking workflows in the same go. */
  salvaged?: Config;
  problems: Problem[];
  warnings: Problem[];
  /** Variables that the file uses and the environment lacks. */
  unset: string[];
}

export function parseConfig(text: string, dir: string, env: Env, options: ConfigOptions = {}): ParsedConfig {
  let unfilled: Json = {};
  let filled: Filled = { data: {}, unset: [], secrets: [], faults: [] };
  const adoption: Adoption = { dir, env, faults: [], warnings: [], imported: [] };
  const {
    salvaged: written,
    problems,
    problemAt,
  } = parseDocument(text, options.file ?? "threadrun.yml", configSchema, {
    prepare: (data) => {
      unfilled = adoptServers(data, adoption);
      filled = fillVariables(unfilled, env);
      return filled.data;
    },
  });
  const { faults } = filled;
  const salvaged = written && configOf(written, resolve(dir), env, filled);
  faults.push(...adoption.faults, ...secretsUnderVars(unfilled, env, salvaged?.secrets ?? filled.secrets));
  for (const { name, path } of filled.unset) {
    const wasToken = leaveOutToken(salvaged, path) || closeWebhook(salvaged, path);
    const isExcused =
      options.allowUnsetEnv || (options.allowNoModel && (wasToken || leaveOutModel(salvaged, path)));
    if (!isExcused) {
      faults.push({
        path,
        message: `The environment variable ${name} is not set. Set it, or add it to .env in the project folder.`,
      });
    }
  }
  problems.push(...faults.map(({ path, message }) => problemAt(path, message)));
  for (const problem of problems) {
    const [, server = ""] = /mcpServers\.([^\s.]+)/.exec(problem.message) ?? [];
    if (adoption.imported.includes(server)) problem.message += ` "${server}" comes from the mcpFile.`;
  }
  const unset = [...new Set(filled.unset.map(({ name }) => name))];
  return {
    config: problems.length === 0 ? salvaged : undefined,
    salvaged,
    problems: sorted(problems),
    warnings: sorted(adoption.warnings.map(({ path, message }) => problemAt(path, message))),
    unset,
  };
}

function configOf(written: WrittenConfig, dir: string, env: Env, { secrets, faults }: Filled): Config {
  const {
    $schema: _schema,
    models: _models,
    mcpServers: _mcp,
    httpServers: _http,
    mcpFile: _file,
    ...rest
  } = written;
  const environments = environmentsOf(written, dir, faults);
  faults.push(...sharedTokens(written.api.tokens));
  const proxy = proxyFrom(env, faults);
  const from = (source: string, values: (string | undefined)[]): Secret[] =>
    values.flatMap((value) => (value ? { value, source } : []));
  const all = [
    ...secrets,
    ...["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"].flatMap((name) =>
      from(`env.${name}`, [env[name]?.trim()]),
    ),
    ...from(`env.${KEY_VARIABLE}`, keysIn(env[KEY_VARIABLE]).filter(isSecret)),
    ...environments
      .flatMap((environment) => Object.entries(serversOf(environment)))
      .flatMap(([name, { auth }]) =>
        from(`config.${name}.auth`, [auth?.clientSecret, auth?.privateKey].filter(isSecret)),
      ),
    ...from("env.MONGODB_URI", passwordsIn(env.MONGODB_URI)),
    ...from("env.HTTPS_PROXY", passwordsIn(proxy?.https)),
    ...from("env.HTTP_PROXY", passwordsIn(proxy?.http)),
    ...environments.flatMap(({ models }) =>
      Object.entries(models).flatMap(([name, model]) =>
        secretsOf(model).flatMap(([key, value]) =>
          from(`config.models.${name}.${key}`, [value].filter(isSecret)),
        ),
      ),
    ),
    ...from("config.api.tokens", written.api.tokens.map(({ token }) => token).filter(isSecret)),
    ...Object.entries(written.webhooks).flatMap(([name, { verify }]) =>
      from(`config.webhooks.${name}`, [verify.secret].filter(isSecret)),
    ),
  ];
  return { ...rest, dir, environments, proxy, secrets: uniqBy(all, ({ value }) => value) };
}

/** A key written in the file itself is hidden too, unless it is a word such as the "ollama" that local servers ask for. */
const isSecret = (written: string | undefined): written is string =>
  written !== undefined && written.length >= 12;

function sharedTokens(tokens: WrittenConfig["api"]["tokens"]): Fault[] {
  const owners = new Map(tokens.map(({ token, user }) => [token, user]));
  return tokens.flatMap(({ token, user }, index) =>
    owners.get(token) === user
      ? []
      : {
          path: ["api", "tokens", index],
          message: "Two users have the same API token. Give each their own.",
        },
  );
}

/** A stand-in must never be accepted as a token. False if the path is not within one. */
function leaveOutToken(config: Config | undefined, path: Path): boolean {
  if (path[0] !== "api") return false;
  if (config) config.api.tokens = config.api.tokens.filter(({ token }) => !token.startsWith("UNSET_"));
  return true;
}

/** A stand-in must never be accepted as a secret. False if the path is not that of a webhook's. */
function closeWebhook(config: Config | undefined, [section, name = "", part]: Path): boolean {
  if (section !== "webhooks" || part !== "verify") return false;
  const webhook = config?.webhooks[name];
  if (webhook) webhook.verify.secret = "";
  return true;
}

/** False if the path is not within a model. */
function leaveOutModel(config: Config | undefined, path: Path): boolean {
  const [only, section, name = ""] = path[0] === "environments" ? path.slice(1) : [undefined, ...path];
  if (section !== "models") return false;
  for (const environment of config?.environments ?? []) {
    if (only === undefined || only === environment.name) delete environment.models[name];
  }
  return true;
}
