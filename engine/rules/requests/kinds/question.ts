// An agent waits for a message: after `ask`, or without a question after a plain reply or Stop.
import { trim } from "es-toolkit/string";
import { mayTalk } from "../../access.js";
import { objectionToText, passReply } from "../../agents/replies.js";
import type { Result } from "../../commands.js";
import { personOf } from "../../people.js";
import type { Request, RequestOf } from "../../state.js";
import { type Answering, close, type RequestRule, unless } from "../rule.js";

export const question: RequestRule<RequestOf<"question">> = {
  audience: "person",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: (state, _request, actor) =>
    unless(mayTalk(state, actor), "Only this run's participants can answer."),
  answers: ({ canFinish }) => ({ text: reply, finish: canFinish && finishConversation }),
  status: () => ["needs_input", "waiting_for_input"],
  describe: (_state, _request, task) => `Waiting for a participant's reply in ${task}.`,
  onMessage({ text, choices }, _actor, message) {
    if (text === undefined) return "wakes";
    const isAnswer = !choices || message.isAddressed || choices.map(bare).includes(bare(message.text));
    return isAnswer ? "answers" : "accompanies";
  },
  evolve(state, { text, holder }, event) {
    // A stopped agent has not answered, and may go on with what it was asked.
    const session = state.sessions.get("session" in holder ? holder.session : "");
    const hasAnswered = text === undefined && session?.assignment?.phase !== "stopped";
    const isAlone = state.active.size === 1 && session?.kind === "main";
    if (event.type === "request_opened" && hasAnswered && isAlone) state.askers.clear();
  },
};

const DECORATION = [" ", "\n", ".", "!", "*", "_", "`", "'", '"', "“", "”", "‘"];

/** A choice as people type it: in any letter case, and perhaps in quotes, in bold or with a full stop. */
const bare = (text: string): string => trim(text.toLowerCase().replaceAll("’", "'"), DECORATION);

function reply(answering: Answering<Request, "text">): Result {
  const { decision, request, actor } = answering;
  const { text } = answering.answer;
  const objection = objectionToText(text);
  if (objection) return objection;
  passReply(decision, request, { text, from: personOf(actor) });
  if (decision.state.chat) decision.emit({ type: "run_asked", by: personOf(actor) });
  return close(answering, "answered", { text });
}

export function finishConversation(answering: Answering<Request, "finish">): Result {
  const { decision, actor } = answering;
  const { holder } = answering.request;
  if ("session" in holder) {
    const { session } = holder;
    const input = {
      text: "Finish the task now: call finish_task with the final result.",
      from: personOf(actor),
    };
    decision.emit({ type: "session_steered", session, change: { isFinishing: true } });
    decision.emit({ type: "session_told", session, input, renews: true });
  }
  return close(answering, "finished");
}
