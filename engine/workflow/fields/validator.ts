import { createRequire } from "node:module";
import type { Ajv, ErrorObject, Options } from "ajv";
import type { FormatsPlugin } from "ajv-formats";
import { LRUCache } from "lru-cache";
import { parseJson, stringifyJson } from "../json-text.js";
import type { JsonObject } from "../types.js";
import { watched } from "../watchdog.js";

/** What is wrong with a value; empty if nothing is. Throws if it cannot tell. */
export type Validator = (value: unknown) => ErrorObject[];

const require = createRequire(import.meta.url);

/** Formats that choose a form's control. */
const ownFormats = { user: /^[UW][A-Z0-9]{2,}$/, multiline: true } as const;

function lazyAjv(module: string, options: Options): () => Ajv {
  let ajv: Ajv | undefined;
  return () => {
    if (ajv) return ajv;
    const Dialect = require(module) as new (options: Options) => Ajv;
    const shared = {
      allErrors: true,
      verbose: true,
      logger: false,
      addUsedSchema: false,
      ownProperties: true,
    } as const;
    ajv = new Dialect({
      ...shared,
      strict: false,
      validateSchema: false,
      multipleOfPrecision: 9,
      code: { optimize: false, regExp },
      ...options,
    });
    return (require("ajv-formats") as FormatsPlugin)(ajv);
  };
}

/** Patterns such as `[\w\-\_]` are common in tools' schemas, and valid only without the Unicode flag. */
const regExp = Object.assign(
  (pattern: string, flags: string): RegExp => {
    try {
      return new RegExp(pattern, flags);
    } catch {
      return new RegExp(pattern);
    }
  },
  { code: "regExp" },
);

const forValues = lazyAjv("ajv/dist/2020.js", { useDefaults: true, formats: ownFormats });
const forTools = lazyAjv("ajv/dist/2020.js", {});
const forOlderTools = lazyAjv("ajv", {});

/** Refuses what the others tolerate, such as a misspelt keyword. */
export const strictAjv = lazyAjv("ajv/dist/2020.js", {
  strictSchema: true,
  formats: ownFormats,
  keywords: ["enumNames"],
});

function cached(ajvFor: (schema: JsonObject) => Ajv): (schema: JsonObject) => Validator {
  const byIdentity = new WeakMap<JsonObject, Validator>();
  const byContent = new LRUCache<string, Validator>({
    max: 2000,
    memoMethod(text) {
      // An asynchronous validator would return a promise, which reads as "valid".
      const schema = { ...(parseJson(text) as JsonObject), $async: false as const };
      const ajv = ajvFor(schema);
      const validate = ajv.compile(schema);
      ajv.removeSchema(schema);
      const run: Validator = (value) => (validate(value) ? [] : (validate.errors ?? []));
      return text.includes('"pattern') ? (value) => watched(() => run(value)) : run;
    },
  });
  return (schema) => {
    const validator = byIdentity.get(schema) ?? byContent.memo(stringifyJson(schema));
    byIdentity.set(schema, validator);
    return validator;
  };
}

/** Fills in defaults, so it changes the value that it is given. */
export const valuesValidator = cached(forValues);

export const argumentsValidator = cached(({ $schema }) =>
  typeof $schema === "string" && $schema.includes("draft-0") ? forOlderTools() : forTools(),
);
