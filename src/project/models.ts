// An entry of `models`, once an environment's overrides are applied.
import { omit } from "es-toolkit/object";
import { type ModelConfig, type Provider, providers } from "../../engine/config.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { mapStrings } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";
import type { WrittenModel } from "./config-schema.js";
import { isCredentialName } from "./variables.js";

type Key = keyof WrittenModel;

const secretKeys = ["apiKey", "accessKeyId", "secretAccessKey", "sessionToken", "credentials"] as const;
const credentialKeys = [...secretKeys, "defaultCredentials"] as const;

/** The keys that only some providers take. */
const takenBy: Partial<Record<Key, Provider[]>> = {
  region: ["bedrock", "vertex"],
  defaultCredentials: ["bedrock", "vertex"],
  accessKeyId: ["bedrock"],
  secretAccessKey: ["bedrock"],
  sessionToken: ["bedrock"],
  project: ["vertex"],
  credentials: ["vertex"],
};

const isOne = (...ways: unknown[]): boolean => ways.filter(Boolean).length === 1;

/** What each provider needs. A cloud's default credentials are never tried unasked. */
const objections: Partial<Record<Provider, (model: WrittenModel) => unknown[]>> = {
  "openai-compatible": ({ baseUrl }) => [
    !baseUrl && "has no baseUrl. Add the server's address, such as http://localhost:11434/v1.",
  ],
  azure: ({ baseUrl }) => [
    !baseUrl && "has no baseUrl. Add the resource's address, such as https://NAME.openai.azure.com.",
  ],
  bedrock: ({ region, apiKey, accessKeyId, secretAccessKey, defaultCredentials }) => [
    !region && "has no region. Add one, such as us-east-1.",
    (!isOne(apiKey, accessKeyId, defaultCredentials) || !accessKeyId !== !secretAccessKey) &&
      "needs one way to sign in. Give apiKey, or accessKeyId and secretAccessKey, or defaultCredentials: true.",
  ],
  vertex: ({ model = "", project, apiKey, credentials, defaultCredentials }) => [
    !isOne(apiKey, credentials, defaultCredentials) &&
      "needs one way to sign in. Give credentials, or defaultCredentials: true, or for Gemini apiKey.",
    !apiKey && !project && "has no project. Add the id of the Google Cloud project.",
    apiKey &&
      /claude/i.test(model) &&
      "has an apiKey, which Vertex takes only for Gemini. Give credentials, or defaultCredentials: true.",
  ],
};

function merged(base: WrittenModel, over: WrittenModel): WrittenModel {
  // One party's credentials must never be sent to another.
  if (over.provider && over.provider !== base.provider) return over;
  if (over.baseUrl && over.baseUrl !== base.baseUrl)
    return { ...omit(base, [...credentialKeys, "headers"]), ...over };
  const kept = credentialKeys.some((key) => key in over) ? omit(base, credentialKeys) : base;
  return { ...kept, ...over, ...(over.headers && { headers: { ...base.headers, ...over.headers } }) };
}

export function modelOf(
  base: WrittenModel = {},
  over: WrittenModel = {},
  refuse: (cause: string) => void,
): ModelConfig {
  const model = merged(base, over);
  const { provider } = model;
  if (!provider) refuse(`has no provider. Add one of: ${providers.join(", ")}.`);
  if (!model.model) refuse("has no model. Add the provider's name for it.");
  if (!provider) return model as ModelConfig;
  for (const [key, takers] of Object.entries(takenBy))
    if (key in model && !takers.includes(provider))
      refuse(`has ${key}, which is for ${takers.join(" and ")}. Remove it.`);
  for (const objection of objections[provider]?.(model) ?? [])
    if (typeof objection === "string") refuse(objection);
  return model as ModelConfig;
}

/** A credentials file is quoted field by field, and not as a whole. */
function secretsWithin(credentials = ""): string[] {
  const found: string[] = [];
  try {
    mapStrings(parseJson(credentials) as Json, (text, path) => {
      if (/^(private_key|client_secret|refresh_token|authorization)$/i.test(String(path.at(-1))))
        found.push(text);
      return text;
    });
  } catch {
    // The model reports a file that is no JSON when it is used.
  }
  return found;
}

/** Each of the model's secrets, with the key that it stands under. */
export function secretsOf(model: ModelConfig): [key: string, value: string | undefined][] {
  const headers = Object.entries(model.headers ?? {}).filter(([name]) => isCredentialName(name));
  return [
    ...secretKeys.map((key): [string, string | undefined] => [key, model[key]]),
    ...headers.map(([name, value]): [string, string] => [`headers.${name}`, value]),
    ...secretsWithin(model.credentials).map((value): [string, string] => ["credentials", value]),
  ];
}
