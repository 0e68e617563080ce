// What people entered in a form, in the words that the form used.
import type {
  KnownBlock,
  RichTextBlock,
  RichTextElement,
  RichTextPreformatted,
  RichTextSection,
  RichTextText,
} from "@slack/types";
import type { RunState } from "../../engine/rules/state.js";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import { isObject } from "../../engine/workflow/json.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { type Control, controlsOf, textOf } from "../forms/controls.js";
import { viewOf } from "../requests/index.js";
import { context, count, listOf, oneLine, truncate, visible } from "../text.js";

const words = (text: string): RichTextText => ({ type: "text", text: text || "—" });

/** By id. A mention would notify its person, on the word of whoever gave the value. */
export type Names = ReadonlyMap<string, string>;

const MAX_PEOPLE = 10;

const isOfPeople = ({ kind }: Control): boolean => kind === "user" || kind === "users";

/** Those whose names the run card and the answered forms show. */
export function peopleInFields({ workflow, inputs, requests }: RunState): string[] {
  const among = (schema: JsonObject, values: Json | undefined): string[] =>
    controlsOf(schema)
      .filter(isOfPeople)
      .flatMap(({ name = "" }) => [(isObject(values) && values[name]) || []].flat().slice(0, MAX_PEOPLE))
      .map(textOf);
  const answered = [...requests.values()].flatMap((request) => {
    const answer = request.outcome && viewOf(request).shownAnswer(request.outcome, request);
    return answer?.schema ? among(answer.schema, answer.values) : [];
  });
  return [...among(schemaOf(workflow.inputs), inputs), ...answered];
}

/** A line for each value, in the form's order. `fit` shortens a text to the room that there is. */
export function fieldLines(
  schema: JsonObject,
  values: JsonObject,
  names: Names | undefined,
  fit: (text: string, isCode?: boolean) => string,
): RichTextBlock[] {
  const elements: (RichTextSection | RichTextPreformatted)[] = [];
  for (const control of controlsOf(schema)) {
    const value = values[control.name ?? ""];
    if (value === undefined) continue;
    const label = truncate(oneLine(control.label), 40);
    const isCode = control.kind === "code";
    const line: RichTextElement[] = [
      { type: "text", text: /[?:]$/.test(label) ? `${label} ` : `${label}: `, style: { bold: true } },
      ...(isCode ? [] : shown(control, value, names, fit)),
    ];
    const last = elements.at(-1);
    if (last?.type === "rich_text_section") last.elements.push(words("\n"), ...line);
    else elements.push({ type: "rich_text_section", elements: line });
    if (isCode)
      elements.push({ type: "rich_text_preformatted", elements: [words(fit(visible(textOf(value)), true))] });
  }
  return elements.length > 0 ? [{ type: "rich_text", elements }] : [];
}

function shown(
  control: Control,
  value: Json,
  names: Names | undefined,
  fit: (text: string) => string,
): RichTextElement[] {
  const { kind, choices } = control;
  const items = [value].flat().map(textOf);
  if (isOfPeople(control)) {
    const people = items.map((id) => names?.get(id) ?? id);
    return [words(fit(listOf(people, MAX_PEOPLE)))];
  }
  if (choices.length > 0) {
    const labels = new Map(choices.map((choice) => [textOf(choice.value), choice.label]));
    return [words(fit(items.map((item) => labels.get(item) ?? item).join(", ")))];
  }
  if (kind === "files") return [words(fit(items.join(", ")))];
  if (typeof value === "boolean") return [words(value ? "Yes" : "No")];
  const text = fit(textOf(value));
  const timestamp = Math.floor(Date.parse(text) / 1000);
  return kind === "date-time" && timestamp > 0
    ? [{ type: "date", timestamp, format: "{date_short_pretty} at {time}", fallback: text }]
    : [words(text)];
}

const MAX_INPUTS = 12;

export function inputLines({ inputs: values, workflow }: RunState, names?: Names): KnownBlock[] {
  const entries = Object.entries(values);
  const shown = entries.slice(0, MAX_INPUTS);
  const room = Math.min(400, Math.floor(1200 / shown.length));
  const more = entries.length - shown.length;
  return [
    ...fieldLines(schemaOf(workflow.inputs), Object.fromEntries(shown), names, (text, isCode) =>
      truncate(isCode ? text : oneLine(text), room),
    ),
    ...(more > 0 ? [context(`and ${count(more, "more input")}`)] : []),
  ];
}
