// Workflows read `vars`, so their values reach cards, exports, models and the database. None may be a secret.
import { words } from "es-toolkit/string";
import type { Secret } from "../../engine/secrets.js";
import type { Fault } from "../../engine/workflow/document.js";
import { type Path, stringsIn } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";
import { type Env, passwordsIn, secretName, variable } from "./variables.js";

/** "Key" alone is not enough, since `projectKey` and `partitionKey` are settings. */
const credentialName =
  /(^| )(token|secret|pass(word|wd|phrase)?|pat|authorization|credentials?|(api|secret|private) ?key)$/i;

/** A shorter text that is written in the file, such as the name of a stored secret, is taken for a setting. */
const SHORTEST_WRITTEN = 12;

const isCredentialName = (name: unknown): boolean => credentialName.test(words(String(name)).join(" "));
const isUnderVars = (path: Path): boolean => path[0] === "environments" && path[2] === "vars";
const variablesIn = (text: string): string[] => [...text.matchAll(variable)].map(([, name = ""]) => name);

/** `written` is the config before its variables are filled in. Names are judged also where they are unset, as in CI. */
export function secretsUnderVars(written: Json, env: Env, secrets: Secret[]): Fault[] {
  const texts = stringsIn(written);
  const credentials = new Set(
    texts.flatMap(({ text, path }) => (isCredentialName(path.at(-1)) ? variablesIn(text) : [])),
  );
  const holdsSecret = (text = ""): boolean =>
    secrets.some(({ value }) => value.length >= SHORTEST_WRITTEN && text.includes(value));
  const isSecretVariable = (name: string): boolean =>
    secretName.test(name) ||
    isCredentialName(name) ||
    credentials.has(name) ||
    secrets.some(({ source }) => source === `env.${name}`) ||
    holdsSecret(env[name]);
  const isWrittenSecret = (text: string, path: Path): boolean =>
    passwordsIn(text).length > 0 ||
    (isCredentialName(path.at(-1)) && text.length >= SHORTEST_WRITTEN) ||
    secrets.some(({ value, source }) => source.startsWith("config.") && text.includes(value));

  return texts.flatMap(({ text, path }) => {
    if (!isUnderVars(path)) return [];
    const name = variablesIn(text).find(isSecretVariable);
    if (name === undefined && !isWrittenSecret(text, path)) return [];
    const message =
      `${path.join(".")} holds ${name ? `the secret ${name}` : "a secret"}, and vars are shown on cards and in exports. ` +
      "Move it to the env or headers of the server that needs it, under mcpServers or httpServers. " +
      (name
        ? "If it is no secret, write the value itself here."
        : "If it is no secret, give it a name that is not a credential's.");
    return { path, message };
  });
}
