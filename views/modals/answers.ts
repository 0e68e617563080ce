// A dialog asks for the rest of an answer: it is a form, and the way from its values to the answer.
import type { KnownBlock } from "@slack/types";
import type { Answer, Refusal } from "../../engine/rules/commands.js";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { textOf } from "../forms/controls.js";
import { styled } from "../prose.js";
import { TEXT_LIMIT, truncate } from "../text.js";

export interface AnswerDialog {
  title: string;
  /** The label of its button, if not its title. */
  submit?: string;
  intro: KnownBlock[];
  schema: JsonObject;
  /** What the values are checked against, if not `schema`. */
  bounds?: JsonObject;
  initial?: JsonObject;
  answerOf(values: JsonObject): Answer | Refusal;
}

export const longText = (title: string, more: JsonObject = {}): JsonObject => ({
  type: "string",
  format: "multiline",
  title,
  ...more,
});

export function valuesDialog(submit: string, prompt: string | undefined, schema: JsonObject): AnswerDialog {
  return {
    title: "Answer",
    submit,
    intro: prompt ? [styled(truncate(prompt, TEXT_LIMIT))] : [],
    schema,
    answerOf: (values) => ({ type: "values", values }),
  };
}

export function replyDialog(question?: string, suggestion?: string): AnswerDialog {
  return {
    title: "Reply",
    submit: "Send",
    intro: question ? [styled(truncate(question, TEXT_LIMIT))] : [],
    schema: schemaOf({ text: longText("Your reply") }),
    initial: suggestion ? { text: suggestion } : {},
    answerOf: ({ text }) => ({ type: "text", text: textOf(text ?? "") }),
  };
}
