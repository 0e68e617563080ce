import { LRUCache } from "lru-cache";
import type { Fault } from "../document.js";
import { parseJson, stringifyJson } from "../json-text.js";
import { isObject, type Path } from "../json.js";
import { compare, isNumeric } from "../numbers.js";
import { nearest, quoted } from "../suggest.js";
import type { Fields, JsonObject } from "../types.js";
import { withStandIns } from "./long-numbers.js";
import { inPlainWords } from "./plain-words.js";
import { strictAjv, validatorOf } from "./validator.js";

const MOST_ASKED = 50;

/** Why fields that a model wrote cannot be made into a form, if they cannot. */
export function objectionToFields(fields: Fields): string | undefined {
  const names = Object.keys(fields);
  if (names.length > MOST_ASKED) return `That is over the limit of ${MOST_ASKED} fields. Ask for fewer.`;
  for (const name of names) {
    if (name in Object.prototype || !/^.{1,64}$/.test(name))
      return `${quoted(name)} cannot name a field. Use a short, plain word.`;
    if (!isObject(fields[name]))
      return `The field ${quoted(name)} must be a JSON Schema, such as {"type": "string"}.`;
  }
  return [...faultsIn(fields, [])].map(({ message }) => message).join(" ") || undefined;
}

/** Known to be valid without loading the validator. */
const plainFields = new Set(
  ["string", "integer", "number", "boolean"].map((type) => stringifyJson({ type })),
);

export function* faultsIn(fields: Fields, path: Path): Generator<Fault> {
  for (const [name, field] of Object.entries(fields)) {
    for (const fault of verdicts.memo(stringifyJson(field))) {
      yield { path: [...path, name, ...fault.path], message: `The field "${name}" ${fault.message}` };
    }
  }
}

/** Compiling a schema is the slowest part of a check, and most fields are alike. */
const verdicts = new LRUCache<string, Fault[]>({
  max: 5000,
  memoMethod: (text) => [...faultsOf(parseJson(text) as JsonObject)].slice(0, 1),
});

function* faultsOf({ optional: _, ...field }: JsonObject): Generator<Fault> {
  if (typeof field.required === "boolean") {
    return yield {
      path: ["required"],
      message: "is required unless it has a default or optional: true. Remove required.",
    };
  }
  if (plainFields.has(stringifyJson(field))) return;
  const ajv = strictAjv();
  if (!ajv.validateSchema(withStandIns(field) as JsonObject)) {
    for (const error of ajv.errors ?? []) {
      const path = error.instancePath.split("/").slice(1);
      yield { path, message: `is not a valid JSON Schema: ${path.join(".")} ${inPlainWords(error)}.` };
    }
    return;
  }
  const { default: _default, ...bare } = field;
  try {
    const errorsIn = validatorOf(strictAjv, { properties: { value: bare } });
    const samples = [
      ...[field.enum ?? []].flat().map((value) => ["enum", value] as const),
      ["default", field.default] as const,
    ];
    for (const [key, value] of samples) {
      const [error] = value === undefined ? [] : errorsIn({ value });
      if (!error) continue;
      const quoting =
        typeof value === "string"
          ? "Remove its quotes, or change the type."
          : "Put it in quotes, or change the type.";
      const fix = error.keyword === "type" ? quoting : "Correct one of the two.";
      yield {
        path: [key],
        message: `does not allow ${stringifyJson(value).slice(0, 80)} from its own ${key}, which ${inPlainWords(error)}. ${fix}`,
      };
    }
  } catch (error) {
    yield refusalOf((error as Error).message);
  }
  for (const [low, high] of [
    ["minimum", "maximum"],
    ["minLength", "maxLength"],
    ["minItems", "maxItems"],
  ] as const) {
    const [least, most] = [field[low], field[high]];
    if (isNumeric(least) && isNumeric(most) && compare(least, most) > 0)
      yield { path: [low], message: `has a ${low} above its ${high}, so nothing fits. Swap them.` };
  }
}

function refusalOf(message: string): Fault {
  const [, what, word = ""] = /unknown (keyword|format):? "(.*?)"/.exec(message) ?? [];
  if (what === undefined) return { path: [], message: `is not a valid JSON Schema: ${message}. Correct it.` };
  const { formats, RULES } = strictAjv();
  const meant = nearest(
    word,
    what === "format" ? Object.keys(formats) : ["optional", ...Object.keys(RULES.keywords)],
  );
  return {
    path: [what === "format" ? "format" : word],
    message: `has an unknown ${what} ${quoted(word)}. ${meant ? `Did you mean "${meant}"?` : "Remove it, or use one from JSON Schema."}`,
  };
}
