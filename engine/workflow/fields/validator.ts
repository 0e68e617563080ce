import { createRequire } from "node:module";
import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import type { FormatsPlugin } from "ajv-formats";
import { memoize } from "es-toolkit/function";
import { LRUCache } from "lru-cache";
import { mark, parseJson, stringifyJson, unmark } from "../json-text.js";
import type { JsonObject } from "../types.js";
import { watched } from "../watchdog.js";
import { compareExactly, holdsLong, validateExactly } from "./long-numbers.js";

/** What is wrong with a value; empty if nothing is. Throws if it cannot tell. */
export type Validator = (value: unknown) => ErrorObject[];

const require = createRequire(import.meta.url);

/** Formats that choose a form's control. A `user` is an id or an email. */
const ownFormats = {
  user: /^([UW][A-Z0-9]{2,}|[^\s@]+@[^\s@]+)$/,
  multiline: true,
  code: true,
  file: true,
} as const;

/** The exact one is slower, and only for long numbers. */
type Dialect = (isExact?: boolean) => Ajv;

function lazyAjv(module: string, options: Options): Dialect {
  const create = memoize((isExact: boolean): Ajv => {
    const Constructor = require(module) as new (options: Options) => Ajv;
    const ajv = new Constructor({
      allErrors: true,
      verbose: true,
      logger: false,
      addUsedSchema: false,
      ownProperties: true,
      strict: false,
      validateSchema: false,
      multipleOfPrecision: 9,
      code: { optimize: false, regExp },
      passContext: isExact,
      ...options,
    });
    if (isExact) compareExactly(ajv);
    return (require("ajv-formats") as FormatsPlugin)(ajv);
  });
  return (isExact = false) => create(isExact);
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

/** Throws if the schema is not valid. */
export function validatorOf(dialect: Dialect, schema: JsonObject): Validator {
  const compiled = memoize((isExact: boolean): ValidateFunction => {
    // An asynchronous validator would return a promise, which reads as "valid".
    const marked = { ...mark(schema), $async: false as const };
    try {
      return dialect(isExact).compile(marked);
    } finally {
      dialect(isExact).removeSchema(marked);
    }
  });
  const hasLong = holdsLong(schema);
  compiled(hasLong);
  const hasPattern = stringifyJson(schema).includes('"pattern');
  return (value) => {
    const isExact = hasLong || holdsLong(value);
    const validate = compiled(isExact);
    const run = (): boolean => (isExact ? validateExactly(validate, value) : validate(value));
    if (hasPattern ? watched(run) : run()) return [];
    const errors = validate.errors ?? [];
    return hasLong ? errors.map((error) => ({ ...error, schema: unmark(error.schema) })) : errors;
  };
}

function cached(dialectOf: (schema: JsonObject) => Dialect): (schema: JsonObject) => Validator {
  const byIdentity = new WeakMap<JsonObject, Validator>();
  const byContent = new LRUCache<string, Validator>({
    max: 2000,
    memoMethod(text) {
      const schema = parseJson(text) as JsonObject;
      return validatorOf(dialectOf(schema), schema);
    },
  });
  return (schema) => {
    const validator = byIdentity.get(schema) ?? byContent.memo(stringifyJson(schema));
    byIdentity.set(schema, validator);
    return validator;
  };
}

/** Fills in defaults, so it changes the value that it is given. */
export const valuesValidator = cached(() => forValues);

export const argumentsValidator = cached(({ $schema }) =>
  typeof $schema === "string" && $schema.includes("draft-0") ? forOlderTools : forTools,
);
