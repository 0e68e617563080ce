// MCP servers as Claude, Cursor, VS Code and others write them, rewritten as threadrun.yml does.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { constantCase } from "es-toolkit/string";
import { parse, type ParseError } from "jsonc-parser";
import type { Fault } from "../../engine/workflow/document.js";
import { isObject, mapStrings, type Path } from "../../engine/workflow/json.js";
import { listed, nearest, quoted } from "../../engine/workflow/suggest.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { authKeys, serverKeys } from "./config-schema.js";
import { readNamedFile } from "./files.js";
import type { Env } from "./variables.js";

export interface Adoption {
  dir: string;
  env: Env;
  faults: Fault[];
  warnings: Fault[];
  /** The servers that come from the `mcpFile`. */
  imported: string[];
}

/** What other clients call our keys. */
const synonyms = new Map(
  Object.entries({ serverUrl: "url", httpUrl: "url", transport: "type", transportType: "type" }),
);

/** Other clients' keys that look like a slip for one of ours. */
const lookalikes = [
  "version",
  "comment",
  "tags",
  "dev",
  "oauth",
  "envFile",
  "disabledTools",
  "headersHelper",
];

/** These decide which calls wait, which are repeated and as whom they go, so another client's file has no say in them. */
const gateKeys = ["risk", "idempotent", "session", "auth"];

/** Every server gets these anyway. As secrets they would be hidden in each path that a tool returns. */
const plainVariables = ["HOME", "PATH", "USER", "LOGNAME", "SHELL", "PWD", "TMPDIR"];

const entriesOf = (value: Json | undefined): [string, Json][] =>
  isObject(value) ? Object.entries(value) : [];

/** Takes the whole of threadrun.yml, before its variables are filled in. */
export function adoptServers(written: Json, adoption: Adoption): Json {
  if (!isObject(written)) return written;
  const config = withPastedFile(written, adoption);
  const environments = entriesOf(config.environments).flatMap(([name, own]) =>
    isObject(own) ? [{ own, path: ["environments", name] }] : [],
  );
  for (const { own, path } of [{ own: config, path: [] }, ...environments]) {
    if (isObject(own.mcpServers))
      own.mcpServers = adoptAll(own.mcpServers, [...path, "mcpServers"], adoption);
  }
  if (typeof config.mcpFile === "string")
    config.mcpServers = withFile(config.mcpFile, config.mcpServers, adoption);

  // What a server that is off everywhere would need, such as its token, is not asked for.
  const enabledSomewhere = environments.flatMap(({ own }) =>
    entriesOf(own.mcpServers).flatMap(([name, entry]) =>
      isObject(entry) && "disabled" in entry ? name : [],
    ),
  );
  for (const [name, entry] of entriesOf(config.mcpServers)) {
    if (isObject(entry) && entry.disabled === true && !enabledSomewhere.includes(name))
      (config.mcpServers as JsonObject)[name] = { disabled: true };
  }
  return config;
}

/** VS Code's file has `servers`, and `inputs` for the values that it prompts for. */
function withPastedFile(config: JsonObject, { warnings }: Adoption): JsonObject {
  const { servers, inputs: _prompts, ...rest } = config;
  if (!isObject(servers) || "mcpServers" in rest) return config;
  warnings.push({ path: ["servers"], message: "servers is read as mcpServers. Rename it." });
  return { ...rest, mcpServers: servers };
}

/** The file's servers, each under the keys that threadrun.yml gives it. */
function withFile(file: string, own: Json | undefined, adoption: Adoption): Json {
  let servers: JsonObject = {};
  try {
    servers = adoptAll(serversIn(readNamedFile(adoption.dir, file)), ["mcpFile"], adoption, gateKeys);
  } catch (error) {
    const message = `The mcpFile "${file}" cannot be used: ${(error as Error).message}`;
    adoption.faults.push({ path: ["mcpFile"], message });
  }
  adoption.imported = Object.keys(servers);
  if (own && !isObject(own)) return own;
  for (const [name, entry] of entriesOf(own)) {
    const theirs = servers[name];
    // As with an environment's override, credentials do not follow to another program or address.
    const isAddition = isObject(theirs) && isObject(entry) && !entry.command && !entry.url;
    servers[name] = isAddition ? merged(theirs, entry) : entry;
  }
  return servers;
}

function merged(theirs: JsonObject, ours: JsonObject): JsonObject {
  const both = entriesOf(ours).map(([key, value]) => {
    const under = theirs[key];
    return [key, isObject(under) && isObject(value) ? { ...under, ...value } : value];
  });
  return { ...theirs, ...(Object.fromEntries(both) as JsonObject) };
}

function serversIn(text: string): JsonObject {
  const errors: ParseError[] = [];
  const data = parse(text, errors, { allowTrailingComma: true }) as Json;
  if (errors[0])
    throw new Error(`line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON.`);
  const servers = isObject(data) && (data.mcpServers ?? data.servers);
  if (!isObject(servers)) throw new Error('it has no "mcpServers" or "servers" key. Name a file that does.');
  return servers;
}

function adoptAll(servers: JsonObject, path: Path, adoption: Adoption, barred: string[] = []): JsonObject {
  const adopted = new Map<string, Json>();
  for (const [written, entry] of Object.entries(servers)) {
    const warn = (message: string): void =>
      void adoption.warnings.push({ path: [...path, written], message });
    // A tool's name follows the first dot, so a server's name can have none.
    const plain = written.replace(/[^\p{L}\p{N}_-]+/gu, "_").replace(/^(?=[\p{N}-])/u, "_");
    const name = Object.hasOwn(servers, plain) || adopted.has(plain) ? written : plain;
    if (name !== written)
      warn(`The server ${quoted(written)} is "${name}" in workflows, as in ${name}.TOOL.`);
    adopted.set(name, isObject(entry) ? adopt(withOurKeys(entry, barred, name, warn), adoption) : entry);
  }
  return Object.fromEntries(adopted);
}

/** Other clients have an `auth` too: "oauth", a token, or a map with keys such as `CLIENT_ID`. A slip for ours is ours. */
function isOthersAuth(value: Json): boolean {
  if (typeof value === "string") return !nearest(value, ["person", "shared", "client_credentials"]);
  if (!isObject(value)) return true;
  if ("as" in value || "grant" in value) return false;
  return Object.keys(value).some((key) => /^(type|token|CLIENT_\w+)$/.test(key) || !nearest(key, authKeys));
}

function withOurKeys(
  entry: JsonObject,
  barred: string[],
  name: string,
  warn: (message: string) => void,
): JsonObject {
  const kept: JsonObject = {};
  const ignored: string[] = [];
  for (const [written, value] of Object.entries(entry)) {
    const key = synonyms.get(written) ?? written;
    const isTheirs = lookalikes.includes(key) || (key === "auth" && isOthersAuth(value));
    const meant = isTheirs ? undefined : nearest(key, serverKeys);
    // A slip such as `risks` stays, to be refused: ignoring it could let a write pass as a read.
    if (meant && !barred.includes(meant)) kept[key] = value;
    else if (key === "enabled" && typeof value === "boolean") kept.disabled ||= !value;
    else ignored.push(written);
  }
  if (entry.enabled === false) kept.disabled = true;
  if (ignored.length > 0) {
    const advice = ignored.includes("envFile")
      ? "Name each variable that it needs under env."
      : ignored.includes("auth")
        ? "If it wants OAuth, set auth: person or auth: shared in threadrun.yml."
        : "Workflows alone say which tools are used, and which calls wait.";
    warn(`The server "${name}" has keys of another client, which are ignored: ${listed(ignored)}. ${advice}`);
  }
  return kept;
}

function adopt(entry: JsonObject, adoption: Adoption): JsonObject {
  const { type, command, args, env } = entry;
  if (typeof type === "string")
    entry.type = type.replace(/^streamable.?http$/i, "http").replace(/^local$/, "stdio");
  if (isObject(env)) entry.env = Object.fromEntries(entriesOf(env).filter(([, value]) => value !== null));
  // Cursor takes a whole command line as the command.
  if (typeof command === "string" && !args && /^[\w.-]+ [^"'\\$]+$/.test(command.trim())) {
    const [program = "", ...rest] = command.trim().split(/ +/);
    if (!existsSync(resolve(adoption.dir, command))) Object.assign(entry, { command: program, args: rest });
  }
  // The server expands its own variables in its arguments, as mcp-remote and a shell do.
  const isItsOwn = (name: string, [key]: Path): boolean => key === "args" && isObject(env) && name in env;
  return mapStrings(entry, (text, path) =>
    text.replace(/\$\{([^{}]+)\}/g, (whole, inner: string) =>
      isItsOwn(inner, path) ? whole : (meaningOf(inner, adoption) ?? whole),
    ),
  ) as JsonObject;
}

/** What stands between `${` and `}`. A variable becomes `${{ env.NAME }}`, so that it counts as a secret. */
function meaningOf(inner: string, { dir, env }: Adoption): string | undefined {
  const editors = new Map([
    ["workspaceFolder", resolve(dir)],
    ["workspaceRoot", resolve(dir)],
    ["workspaceFolderBasename", basename(resolve(dir))],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  const [, prompt] = /^input:(.+)$/.exec(inner) ?? [];
  const [, prefixed, bare, fallback] = /^(?:env:(\w+)|([A-Z_][A-Z\d_]*))(?::-(.*))?$/.exec(inner) ?? [];
  const name = prompt ? constantCase(prompt) : (prefixed ?? bare);
  if (!name) return editors.get(inner);
  if (fallback !== undefined && !env[name]?.trim()) return fallback;
  return (plainVariables.includes(name) && env[name]) || `\${{ env.${name} }}`;
}
