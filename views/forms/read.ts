import type { ViewStateValue } from "@slack/bolt";
import type { Block } from "@slack/types";
import type { Refusal } from "../../engine/rules/commands.js";
import { describeErrors } from "../../engine/workflow/fields/fields.js";
import { valuesFromText } from "../../engine/workflow/fields/typed-values.js";
import { parseTypedJson } from "../../engine/workflow/fields/typed-json.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { isObject } from "../../engine/workflow/json.js";
import { isNumeric } from "../../engine/workflow/numbers.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { truncate } from "../text.js";
import { ACTION_ID, blockIdOf, type Control, controlsOf, INPUT_LIMIT, textOf } from "./controls.js";

/** What Slack sends for one control. */
type Entered = Partial<ViewStateValue>;

type FormState = Record<string, Record<string, Entered>>;

class Unreadable extends Error {}

/** Typed values from what `formBlocks` showed. Blank fields are left out, and bounds are left to the schema. */
export function readForm(
  schema: JsonObject,
  state: FormState,
): { values: JsonObject; errors: Record<string, string> } {
  const values: [string, Json][] = [];
  const errors: [string, string][] = [];
  for (const control of controlsOf(schema)) {
    try {
      const value = valueOf(control, state[control.blockId]?.[ACTION_ID] ?? {});
      if (value === undefined) continue;
      if (control.name !== undefined) values.push([control.name, value]);
      else if (isObject(value)) values.unshift(...Object.entries(value));
      else throw new Unreadable("must be an object");
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      errors.push([control.name ?? control.label, error.message]);
    }
  }
  return { values: Object.fromEntries(values), errors: Object.fromEntries(errors) };
}

/** A refusal as Slack's errors by block. Undefined if it is about none of the fields, unless there is only one. */
export function errorsAtFields(
  { fields = {}, message }: Refusal,
  blocks: Block[],
): Record<string, string> | undefined {
  const inputs = blocks.flatMap(({ type, block_id }) => (type === "input" && block_id ? [block_id] : []));
  const last = inputs.at(-1);
  if (!last) return undefined;
  const errors = new Map<string, string>();
  const strays: Record<string, string> = {};
  for (const [name, error] of Object.entries(fields)) {
    if (inputs.includes(blockIdOf(name)))
      errors.set(blockIdOf(name), /^[a-z]/.test(error) ? `This ${error}` : error);
    else strays[name] = error;
  }
  if (errors.size === 0 && inputs.length > 1) return undefined;
  const rest = errors.size > 0 ? describeErrors(strays) : message;
  if (rest) errors.set(last, [errors.get(last), rest].filter(Boolean).join("; "));
  return Object.fromEntries(
    [...errors].map(([id, error]) => [id, truncate(error.replace(/[^.?]$/, "$&."), 1000)]),
  );
}

function valueOf({ kind, field, choices, isBlankText }: Control, entered: Entered): Json | undefined {
  const chosen = ({ value: key }: { value?: string }): Json => {
    const choice = choices.find((offered) => offered.key === key);
    if (!choice) throw new Unreadable("is not one of the choices. Close the form and open it again");
    return choice.value;
  };
  // Emptying a list that was filled in is an answer; leaving it out would bring the default back.
  const list = (items: Json[] = []): Json | undefined =>
    items.length > 0 || field.default ? items : undefined;
  switch (kind) {
    case "choice":
      return entered.selected_option ? chosen(entered.selected_option) : undefined;
    case "choices":
      return list(entered.selected_options?.map(chosen));
    case "checkbox":
      return (entered.selected_options ?? []).length > 0;
    case "date":
      return entered.selected_date ?? undefined;
    case "date-time":
      return entered.selected_date_time ? momentOf(entered.selected_date_time, field.default) : undefined;
    case "user":
      return entered.selected_user ?? undefined;
    case "users":
      return list(entered.selected_users);
    case "file":
      return entered.files?.map(nameOf)[0];
    case "files":
      return entered.files?.length ? entered.files.map(nameOf) : undefined;
    default: {
      const text = entered.value ?? "";
      if (text.trim()) return typedValue(kind, field, text);
      if (isBlankText) return "";
      return textOf(field.default ?? "").length > INPUT_LIMIT ? field.default : undefined;
    }
  }
}

const nameOf = ({ id, name = id }: { id: string; name?: string }): string => name;

/** A time that was left as it was keeps its spelling. */
function momentOf(seconds: number, initial: Json | undefined): Json {
  if (typeof initial === "string" && Math.floor(Date.parse(initial) / 1000) === seconds) return initial;
  return new Date(seconds * 1000).toISOString().replace(".000", "");
}

function typedValue(kind: Control["kind"], field: JsonObject, text: string): Json | undefined {
  if (kind === "json" && field.type !== "array" && field.type !== "object") return jsonOrText(text);
  const { values, errors } = valuesFromText(
    { field },
    { field: kind === "text" || kind === "code" ? text : text.trim() },
  );
  if (errors.field) throw new Unreadable(errors.field);
  return values.field;
}

/** For a field of no single type: words that are not JSON are a text, unless they were meant as JSON. */
function jsonOrText(text: string): Json {
  const isMeantAsJson = /^\s*[[{]/.test(text);
  try {
    const value = isMeantAsJson ? parseTypedJson(text) : (parseJson(text) as Json);
    // 1.10 may be a version, and nothing says that a number is wanted.
    return isNumeric(value) && String(value) !== text.trim() ? text.trim() : value;
  } catch {
    if (isMeantAsJson) throw new Unreadable('must be JSON, such as {"size": 2}');
    return text;
  }
}
