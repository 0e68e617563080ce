import type { InputBlock, KnownBlock, PlainTextOption, StaticSelect } from "@slack/types";
import { chunk } from "es-toolkit/array";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { isLong } from "../../engine/workflow/numbers.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { oneLine, plain, truncate } from "../text.js";
import {
  ACTION_ID,
  type Choice,
  type Control,
  controlsOf,
  INPUT_LIMIT,
  OPTION_LIMIT,
  textOf,
} from "./controls.js";

type Element = InputBlock["element"];

const OPTIONS_PER_GROUP = 100;
const MOST_FILES = 10;
const LABEL_LIMIT = 300;
const HINT_LIMIT = 600;

/** An input block for each property of an object schema. `readForm` reads them back. */
export function formBlocks(schema: JsonObject, initial: JsonObject = {}): KnownBlock[] {
  return controlsOf(schema).map((control): InputBlock => {
    const { name, field, kind } = control;
    const value = (name && Object.hasOwn(initial, name) ? initial[name] : field.default) ?? undefined;
    const hint = hintOf(control, value);
    return {
      type: "input",
      block_id: control.blockId,
      label: plain(oneLine(control.label), LABEL_LIMIT),
      // Slack would not let a required checkbox stay empty.
      optional: kind === "checkbox" || !control.isRequired,
      ...(hint && { hint: plain(hint, HINT_LIMIT) }),
      element: { ...elementOf(control, value), action_id: ACTION_ID },
    };
  });
}

/** Slack refuses the whole modal for one initial value of the wrong shape, so such a value is left out. */
function elementOf(control: Control, value: Json | undefined): Element {
  const { kind, field, choices } = control;
  const text = value === undefined ? "" : textOf(value);
  const ifLike = (pattern: RegExp): string | undefined =>
    text.length <= INPUT_LIMIT && pattern.test(text) ? text : undefined;
  const values = [value ?? []].flat().map(textOf);
  switch (kind) {
    case "choice": {
      const chosen = choices.find((choice) => value !== undefined && textOf(choice.value) === text);
      return { type: "static_select", ...menuOf(choices), initial_option: chosen && optionOf(chosen) };
    }
    case "choices": {
      const chosen = choices.filter((choice) => values.includes(textOf(choice.value)));
      return {
        type: "multi_static_select",
        ...menuOf(choices),
        initial_options: orNone(chosen.map(optionOf)),
      };
    }
    case "checkbox": {
      const options = [{ text: plain("Yes"), value: "true" }];
      return { type: "checkboxes", options, initial_options: value === true ? options : undefined };
    }
    case "number": {
      const is_decimal_allowed = field.type === "number";
      const initial_value = ifLike(is_decimal_allowed ? /^-?\d+(\.\d+)?$/ : /^-?\d+$/);
      // Slack does not say that its own control keeps more digits than a double.
      if (isLong(value)) return textInput(text, false);
      return { type: "number_input", is_decimal_allowed, initial_value };
    }
    case "date":
      return { type: "datepicker", initial_date: Date.parse(text) ? ifLike(/^\d{4}-\d\d-\d\d$/) : undefined };
    case "date-time": {
      const seconds = Math.floor(Date.parse(text) / 1000);
      return {
        type: "datetimepicker",
        initial_date_time: seconds >= 1e9 && seconds < 1e10 ? seconds : undefined,
      };
    }
    case "user":
      return { type: "users_select", initial_user: ifLike(userId) };
    case "users":
      return { type: "multi_users_select", initial_users: orNone(values.filter((id) => userId.test(id))) };
    case "email":
      return { type: "email_text_input", initial_value: ifLike(/^[^\s@]+@[^\s@]+$/) };
    case "uri":
      // Slack's own control takes web addresses only.
      if (field.pattern || (text && !ifLike(webAddress))) return textInput(text, false);
      return { type: "url_text_input", initial_value: ifLike(webAddress) };
    case "file":
    case "files":
      return { type: "file_input", max_files: kind === "file" ? 1 : MOST_FILES };
    case "code":
      return textInput(text, true);
    case "json":
      return textInput(value === undefined ? "" : jsonText(value), true);
    case "text":
      return textInput(text, field.format === "multiline" || Number(field.maxLength) > 200);
  }
}

const userId = /^[UW][A-Z0-9]+$/;
const webAddress = /^https?:\/\/\S+$/;

const orNone = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

function jsonText(value: Json): string {
  const indented = stringifyJson(value, null, 2);
  return indented.length <= INPUT_LIMIT ? indented : stringifyJson(value);
}

function textInput(text: string, isLong: boolean): Element {
  return {
    type: "plain_text_input",
    multiline: isLong || text.length > 120 || text.includes("\n"),
    initial_value: text && text.length <= INPUT_LIMIT ? text : undefined,
  };
}

/** Long choices often differ only in their ends, as paths do, so it is the middle that is left out. */
function optionOf({ key, label }: Choice): PlainTextOption {
  const line = oneLine(label);
  const ending = line.slice(-30).replace(/^[\udc00-\udfff]/, "");
  const text = line.length > OPTION_LIMIT ? truncate(line, OPTION_LIMIT - ending.length) + ending : line;
  return { text: plain(text), value: key };
}

function menuOf(choices: Choice[]): Pick<StaticSelect, "options" | "option_groups"> {
  if (choices.length <= OPTIONS_PER_GROUP) return { options: choices.map(optionOf) };
  const option_groups = chunk(choices.map(optionOf), OPTIONS_PER_GROUP).map((options, group) => {
    const before = group * OPTIONS_PER_GROUP;
    return { label: plain(`${before + 1} to ${before + options.length}`), options };
  });
  return { option_groups };
}

function hintOf({ kind, field }: Control, value: Json | undefined): string {
  const { description, minimum, maximum } = field;
  const hints = typeof description === "string" ? [description.trim().replace(/[\p{L}\d)]$/u, "$&.")] : [];
  if (kind === "number") hints.push(rangeOf(minimum, maximum));
  if (kind === "json" && field.type === "array") hints.push('A list in JSON, such as ["a", "b"].');
  else if (kind === "json") hints.push('JSON, such as {"size": 2}.');
  if (kind === "text" && (field.enum ?? field.oneOf))
    hints.push("There are too many choices to list; type one.");
  if (kind.startsWith("file") && field.default !== undefined)
    hints.push(`Leave this empty to use ${[field.default].flat().map(textOf).join(", ")}.`);
  if (["text", "code", "json"].includes(kind) && value !== undefined && textOf(value).length > INPUT_LIMIT) {
    const advice = value === field.default ? "Leave this empty to keep it." : "Give a shorter one.";
    hints.unshift(`The present value is too long for this field. ${advice}`);
  }
  return hints.filter(Boolean).join(" ");
}

/** Schema libraries give every integer the limits of the type, which tell a person nothing. */
const isLimit = (bound: Json | undefined): bound is number =>
  typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER;

function rangeOf(minimum: Json | undefined, maximum: Json | undefined): string {
  if (!isLimit(minimum)) return isLimit(maximum) ? `At most ${maximum}.` : "";
  return isLimit(maximum) ? `From ${minimum} to ${maximum}.` : `At least ${minimum}.`;
}
