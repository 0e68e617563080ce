// The dialogs that ask for the rest of an answer: each is a form, and the way from its values to the answer.
import type { KnownBlock } from "@slack/types";
import { type Answer, type Refusal, refuse } from "../../engine/rules/commands.js";
import type { Request, RequestOf } from "../../engine/rules/state.js";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import { parseTypedJson } from "../../engine/workflow/fields/typed-json.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { valueAt } from "../../engine/workflow/json.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import type { RequestAction } from "../actions.js";
import { textOf } from "../forms/controls.js";
import { styled } from "../prose.js";
import {
  code,
  context,
  count,
  dollars,
  inline,
  listOf,
  paragraph,
  quote,
  section,
  TEXT_LIMIT,
  truncate,
} from "../text.js";
import { editDialog } from "./edit.js";

export interface AnswerDialog {
  title: string;
  submit: string;
  intro: KnownBlock[];
  schema: JsonObject;
  /** What the values are checked against, if not `schema`. */
  bounds?: JsonObject;
  initial?: JsonObject;
  answerOf(values: JsonObject): Answer | Refusal;
}

const longText = (title: string, more: JsonObject = {}): JsonObject => ({
  type: "string",
  format: "multiline",
  title,
  ...more,
});

/** The type of answer that a button leads to. */
export function answerTypeOf(action: Exclude<RequestAction, "show_all">, request: Request): Answer["type"] {
  if (action === "choice" || action === "suggestion") return "text";
  if (action !== "answer") return action;
  return request.kind === "form" || request.kind === "elicitation" ? "values" : "text";
}

/** Undefined where the click is the whole answer. */
export function dialogOf(action: RequestAction, request: Request, index = 0): AnswerDialog | undefined {
  switch (request.kind) {
    case "approval":
      if (action === "edit") return editDialog(request);
      if (action === "reassign") return reassignDialog(request);
      return action === "reject" || action === "changes" ? commentDialog(action, request) : undefined;
    case "form":
      return valuesDialog("Submit", request.prompt, request.schema);
    case "elicitation": {
      const { question, tool } = request;
      if (action !== "answer" || !("schema" in question)) return undefined;
      return valuesDialog("Accept", `${tool} asks: ${question.message}`, question.schema);
    }
    case "question":
      if (action === "answer") return replyDialog(request.text);
      return action === "suggestion" ? replyDialog(request.text, request.suggestions?.[index]) : undefined;
    case "worker":
      return action === "answer" ? replyDialog(request.question) : undefined;
    case "recovery":
      return action === "happened" && request.needsOutput ? outputDialog(request) : undefined;
    case "budget":
      return budgetDialog(request);
    default:
      return undefined;
  }
}

/** The dialog covers the card, and one person may have several that are alike. */
const aboutApproval = ({ title, summary }: RequestOf<"approval">): KnownBlock[] => [
  section(`*${inline(title)}*`),
  ...(summary?.trim() ? [quote(truncate(summary, 300))] : []),
];

function effectOf(type: "reject" | "changes", { subject }: RequestOf<"approval">): string {
  if (type === "changes")
    return "The work is done again with your comment, and then comes back for approval.";
  return subject === "task"
    ? "One rejection is final: the tasks that need this approval will not run."
    : "One rejection is final: what was proposed will not run.";
}

function commentDialog(type: "reject" | "changes", approval: RequestOf<"approval">): AnswerDialog {
  const label = type === "reject" ? "Reject" : "Request changes";
  const description =
    type === "reject" ? "Everyone who can read the run will see it" : "Say what should be done differently";
  return {
    title: label,
    submit: label,
    intro: [...aboutApproval(approval), context(effectOf(type, approval))],
    schema: schemaOf({ comment: longText("Comment", { description, optional: type === "reject" }) }),
    answerOf: ({ comment }) =>
      type === "changes"
        ? { type, comment: textOf(comment ?? "") }
        : { type, comment: comment as string | undefined },
  };
}

function reassignDialog(approval: RequestOf<"approval">): AnswerDialog {
  const person = { type: "string", format: "user" };
  const effect = `The people you pick decide in place of its approvers, and it still needs ${count(approval.quorum, "approval")}. You cannot pick yourself or the initiator.`;
  return {
    title: "Reassign",
    submit: "Reassign",
    intro: [...aboutApproval(approval), context(effect)],
    schema: schemaOf({
      to: { ...person, title: "New approver" },
      more: { type: "array", items: person, title: "Others who may decide", optional: true },
    }),
    answerOf: ({ to = [], more = [] }) => ({
      type: "reassign",
      to: [...new Set([to, more].flat().map(textOf))],
    }),
  };
}

function valuesDialog(submit: string, prompt: string | undefined, schema: JsonObject): AnswerDialog {
  return {
    title: "Answer",
    submit,
    intro: prompt ? [styled(truncate(prompt, TEXT_LIMIT))] : [],
    schema,
    answerOf: (values) => ({ type: "values", values }),
  };
}

function replyDialog(question?: string, suggestion?: string): AnswerDialog {
  return {
    title: "Reply",
    submit: "Send",
    intro: question ? [styled(truncate(question, TEXT_LIMIT))] : [],
    schema: schemaOf({ text: longText("Your reply") }),
    initial: suggestion ? { text: suggestion } : {},
    answerOf: ({ text }) => ({ type: "text", text: textOf(text ?? "") }),
  };
}

const outputDialog = ({ outputKeys = [] }: RequestOf<"recovery">): AnswerDialog => ({
  title: "It happened",
  submit: "It happened",
  intro: [
    paragraph("Later tasks use what this call returned. Look it up in the system that was called."),
    ...(outputKeys.length > 0
      ? [
          context(
            `They read ${listOf(
              outputKeys.map((key) => code(key, 60)),
              10,
            )} from it.`,
          ),
        ]
      : []),
  ],
  schema: schemaOf({
    output: longText("Output", {
      description: outputKeys.some((key) => key !== "text")
        ? `JSON, such as {"${truncate(outputKeys[0] ?? "", 60)}": …}`
        : 'JSON, such as {"id": 42}, or the text that the tool returns',
    }),
  }),
  answerOf({ output }) {
    const text = textOf(output ?? "");
    if (!/^[\s`]*(json\s+)?[[{]/i.test(text)) return { type: "happened", output: { text } };
    // Many tools give their JSON as text, which later tasks then read with fromJson.
    const isReadAsText = outputKeys.join() === "text";
    try {
      const typed = parseTypedJson(text);
      const isInText = isReadAsText && valueAt(typed, ["text"]) === undefined;
      return { type: "happened", output: isInText ? { text: stringifyJson(typed) } : typed };
    } catch {
      return isReadAsText
        ? { type: "happened", output: { text } }
        : refuse("invalid", "The output is not JSON.", { output: 'must be JSON, such as {"id": 42}' });
    }
  },
});

function budgetDialog({ limit, allowed, used }: RequestOf<"budget">): AnswerDialog {
  const amountOf = (amount: number): string =>
    limit === "tokens" ? count(amount, "token") : dollars(amount);
  const title = {
    tokens: "New limit, in tokens",
    cost: "New limit, in USD",
    dailyCost: "How many more USD this run may spend",
  }[limit];
  const spender = limit === "dailyCost" ? "Today's runs have" : "This run has";
  return {
    title: "Raise budget",
    submit: "Raise budget",
    intro: [
      paragraph(
        `${spender} used ${amountOf(used)}, and the limit is ${amountOf(allowed)}. The run goes on as soon as you raise it.`,
      ),
    ],
    schema: schemaOf({ amount: { type: limit === "tokens" ? "integer" : "number", title } }),
    answerOf: ({ amount }) => ({ type: "raise", amount: Number(amount) }),
  };
}
