// A `form` task, or an agent's `ask` with fields.
import { checkValues, describeErrors, withoutDefaults } from "../../../workflow/fields/fields.js";
import { stringifyJson } from "../../../workflow/json-text.js";
import type { JsonObject } from "../../../workflow/types.js";
import { mayTalk } from "../../access.js";
import { passReply } from "../../agents/replies.js";
import { refuse, type Result } from "../../commands.js";
import { attach, withUploads } from "../../files.js";
import { lookUpIn, withIds } from "../../lookups.js";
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
  objection: (state, request, actor) =>
    isAskedOfThread(request) && mayTalk(state, actor) ? undefined : onlyThoseAsked(state, request, actor),
  answers: ({ canFinish }) => ({ values: fillIn, finish: canFinish && finishConversation }),
  hint: ({ holder }) => (holder.of === "use" ? undefined : "To fill in the form, press Answer."),
  status: () => ["needs_input", "waiting_for_input"],
  describe: (_state, _request, task) => `Waiting for the form in ${task} to be answered.`,
  onMessage: (request, actor, { isAddressed }) =>
    isAddressed && (isAskedOfThread(request) || isAmong(actor, request.who)) ? "answers" : "accompanies",
};

/** In a chat, an agent's form is for whoever is talking to it, who need not be the initiator. */
const isAskedOfThread = ({ silentAt }: RequestOf<"form">): boolean => silentAt !== undefined;

/** A `form` task's output always has the fields with a default, since later tasks may read them. */
export const schemaOfAnswer = ({ schema, holder }: RequestOf<"form">): JsonObject =>
  holder.of === "use" ? withoutDefaults(schema) : schema;

function fillIn(answering: Answering<RequestOf<"form">, "values">): Result {
  const { decision, request, actor, answer } = answering;
  const fields = (request.schema.properties ?? {}) as JsonObject;
  const typed = withIds(
    fields,
    checkValues(schemaOfAnswer(request), answer.values),
    lookUpIn(decision.state),
  );
  if (!typed.ok) return refuse("invalid", describeErrors(typed.errors), typed.errors);
  const checked = withUploads(decision, fields, typed.values, answer.attachments ?? []);
  if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
  const from = personOf(actor);
  const { names, objections } = attach(decision, checked.attachments, from);
  for (const text of objections) decision.emit({ type: "run_noticed", text });
  passReply(decision, request, {
    text: stringifyJson(checked.values),
    from,
    ...(names.length > 0 && { files: names }),
  });
  if (isAskedOfThread(request)) decision.emit({ type: "run_asked", by: from });
  return close(answering, "answered", { values: checked.values });
}
