import type { ErrorObject } from "ajv";
import { stringifyJson } from "../json-text.js";
import { listed, suggestion } from "../suggest.js";
import type { Json, JsonObject } from "../types.js";
import { patternInWords } from "./pattern-words.js";

const typeNames: Record<string, string> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

const formatNames: Record<string, string> = {
  date: "a date such as 2027-03-01",
  "date-time": "a date and time such as 2027-03-01T09:00:00Z",
  email: "an email address",
  uri: "a full address such as https://example.com",
  user: "a person, given as a mention or a Slack id",
};

export function constantsOf(branches: unknown): Json[] | undefined {
  const constants = (branches as JsonObject[]).map((branch) => branch.const);
  return constants.every((constant) => constant !== undefined) ? constants : undefined;
}

const oneOf = (choices: Json[]): string =>
  `must be one of: ${listed(choices.map((choice) => (typeof choice === "string" ? choice : stringifyJson(choice))))}`;

export function inPlainWords({
  keyword,
  params,
  schema,
  parentSchema,
  data,
  message = "is not valid",
}: ErrorObject): string {
  const bound = String(schema);
  switch (keyword) {
    case "required":
      return "is required";
    case "additionalProperties": {
      const known = Object.keys((parentSchema?.properties ?? {}) as JsonObject);
      return `is not expected. ${suggestion(String(params.additionalProperty), known, "Leave it out.")}`;
    }
    case "type":
      // fromJson gives a long id as text, which on a card looks just like the number.
      if (bound.includes("integer") && typeof data === "string" && /^-?\d{16,}$/.test(data))
        return "must be a whole number, not text. In an expression, put it in int(…)";
      return `must be ${bound
        .split(",")
        .map((type) => typeNames[type] ?? type)
        .join(" or ")}`;
    case "enum":
      return oneOf(schema as Json[]);
    case "const":
      return `must be ${stringifyJson(schema)}`;
    case "oneOf":
    case "anyOf": {
      const constants = constantsOf(schema);
      return constants ? oneOf(constants) : message;
    }
    case "not": {
      const refused = (schema as JsonObject).enum;
      return Array.isArray(refused)
        ? `must be none of: ${listed(refused.map((value) => stringifyJson(value)))}`
        : "is not allowed";
    }
    case "format":
      return `must be ${formatNames[bound] ?? `a valid ${bound}`}`;
    case "pattern":
      return patternInWords(bound, parentSchema?.examples) ?? message;
    case "minItems":
      return schema === 1 ? "must not be empty" : `must have at least ${bound} items`;
    case "exclusiveMinimum":
      return `must be more than ${bound}`;
    case "exclusiveMaximum":
      return `must be less than ${bound}`;
    case "minimum":
      return `must be at least ${bound}`;
    case "maximum":
      return `must be at most ${bound}`;
    case "minLength":
      return schema === 1 ? "must not be empty" : `must have at least ${bound} characters`;
    case "maxLength":
      return `must have at most ${bound} characters`;
    default:
      return message.replace("NOT", "not");
  }
}
