import { unescape } from "node:querystring";
import { parse } from "dotenv";
import { words } from "es-toolkit/string";
import { isShort, type Secret } from "../../engine/secrets.js";
import type { Fault } from "../../engine/workflow/document.js";
import { mapStrings, type Path } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";

export type Env = Record<string, string | undefined>;

/** The real environment wins. An empty variable counts as unset, as it is in a copied .env.example. */
export function withDotEnv(text: string, real: Env): Env {
  const written = Object.entries(parse(text)).map(([name, value]) => [
    name,
    value.replace(/^[“‘](.*)[”’]$/, "$1"),
  ]);
  const set = Object.entries(real).filter(([, value]) => value !== undefined);
  const all = Object.entries(Object.fromEntries([...written, ...set]) as Env);
  return Object.fromEntries(all.filter(([, value]) => value?.trim()));
}

export interface Filled {
  data: Json;
  unset: { name: string; path: Path }[];
  secrets: Secret[];
  faults: Fault[];
}

export const variable = /\$\{\{\s*env\.(\w+)\s*\}\}/g;
const secretPlace =
  /(^|\.)(models\.[^.]+\.(apiKey|baseUrl|accessKeyId|secretAccessKey|sessionToken|credentials|headers\..+)|(mcp|http)Servers\.[^.]+\.(url|auth\.(clientSecret|privateKey)|(env|headers)\..+)|api\.tokens\.\d+\.token|webhooks\.[^.]+\.verify\.\w+)$/;
export const secretName = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
const credentialWord =
  /^(.*(key|token|secret|pass(word|wd|code|phrase)?)s?|pwd?|pin|otp|auth(orization)?|credentials?|cookie)$/i;

export const isCredentialName = (name: string): boolean =>
  words(name).some((word) => credentialWord.test(word));

/** A short value is mostly a setting, such as a port or a stage, so it needs a name that says otherwise. */
function isSecret(value: string, name: string, path: Path): boolean {
  if (!secretPlace.test(path.join(".")) && !secretName.test(name)) return false;
  return !isShort(value) || isCredentialName(`${name} ${path.at(-1)}`);
}

/** Lets the rest of a config be checked where a variable is unset. */
const standIns: [place: RegExp, value: string][] = [
  [/(\.(url|issuer)|Url)$/, "https://unset.invalid"],
  [/\.provider$/, "openai"],
  [/\.risk\./, "destructive"],
  [/^timezone$/, "UTC"],
  [/^limits\..*Size$/, "1MB"],
  [/^limits\.(.*Expiry|.*Timeout|retention)$/, "1h"],
  [/^limits\.|\.(context|maxOutput)Tokens$|\.price\./, "1"],
];

/** Fills in `${{ env.NAME }}`, and notes which of the values are secrets. */
export function fillVariables(written: Json, env: Env): Filled {
  const filled: Omit<Filled, "data"> = { unset: [], secrets: [], faults: [] };
  const data = mapStrings(written, (text, path) => {
    const place = path.join(".");
    if (
      /\$\{\{|\{\{\s*env\./.test(text.replace(variable, "")) ||
      (secretPlace.test(place) && /\$\{(env:)?[A-Z_]+\}/.test(text))
    ) {
      filled.faults.push({
        path,
        message: `${place} holds a placeholder that cannot be filled in. Write it as \${{ env.NAME }}.`,
      });
    }
    const before = filled.unset.length;
    const result = text.replace(variable, (_, name: string) => {
      const value = Object.hasOwn(env, name) ? env[name]?.trim() : undefined;
      if (!value) filled.unset.push({ name, path });
      else {
        const hidden = [...(isSecret(value, name, path) ? [value] : []), ...passwordsIn(value)];
        filled.secrets.push(...hidden.map((each) => ({ value: each, source: `env.${name}` })));
      }
      return value ?? "";
    });
    if (filled.unset.length === before) return result;
    return standIns.find(([pattern]) => pattern.test(place))?.[1] ?? `UNSET_${before}`;
  });
  return { data, ...filled };
}

/** The password in an address, as written and as sent. A MongoDB address may list several hosts, which URL refuses. */
export function passwordsIn(address: string | undefined): string[] {
  const [, password] = /^[\w+]+:\/\/[^:/@]*:([^/]+)@/.exec(address ?? "") ?? [];
  return password === undefined ? [] : [password, unescape(password)];
}
