// A `form` task, or an agent's `ask` with fields.
import { checkValues, describeErrors } from "../../../workflow/fields/fields.js";
import { stringifyJson } from "../../../workflow/json-text.js";
import { passReply } from "../../agents/replies.js";
import { refuse, type Result } from "../../commands.js";
import { isAmong, personOf } from "../../people.js";
import type { RequestOf } from "../../state.js";
import { type Answering, close, onlyThoseAsked, type RequestRule } from "../rule.js";
import { finishConversation } from "./question.js";

export const form: RequestRule<RequestOf<"form">> = {
  audience: "person",
  isAudited: false,
  peopleToConfirm: () => [],
  admits: () => true,
  needsAdmin: () => false,
  objection: onlyThoseAsked,
  answers: ({ canFinish }) => ({ values: fillIn, finish: canFinish && finishConversation }),
  status: () => ["needs_input", "waiting_for_input"],
  describe: (_state, _request, task) => `Waiting for the form in ${task} to be answered.`,
  onMessage: ({ who }, actor) => (isAmong(actor, who) ? "answers" : undefined),
};

function fillIn(answering: Answering<RequestOf<"form">, "values">): Result {
  const { decision, request, actor, answer } = answering;
  const checked = checkValues(request.schema, answer.values);
  if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
  passReply(decision, request, { text: stringifyJson(checked.values), from: personOf(actor) });
  return close(answering, "answered", { values: checked.values });
}
