// "Waiting for initiator": a task whose tools may ask questions starts only when someone is there to answer.
import type { Decision } from "../../decision.js";
import { taskOf } from "../../lookup.js";
import { isAmong } from "../../people.js";
import type { RequestOf, TaskState } from "../../state.js";
import { openForTask } from "../requests.js";
import { close, onlyThoseAsked, type RequestRule } from "../rule.js";

export const presence: RequestRule<RequestOf<"presence">> = {
  audience: "person",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: onlyThoseAsked,
  answers: () => ({ resume: (answering) => close(answering, "resumed") }),
  hint: () => "The initiator can press Resume.",
  status: () => ["needs_input", "waiting_for_initiator"],
  describe: (state, _request, task) => `Waiting for ${state.initiator.name} to resume ${task}.`,
  onMessage: ({ who }, actor) => (isAmong(actor, who) ? "attends" : undefined),
  evolve(state, request) {
    if (request.outcome?.kind === "resumed")
      Object.assign(taskOf(state, request), { isAttended: true, request: undefined });
  },
};

export function awaitsInitiator(decision: Decision, task: TaskState, askingTools: string[]): boolean {
  if (!askingTools.length || task.isAttended) return false;
  if (task.request === undefined) openForTask(decision, task, { kind: "presence", tools: askingTools });
  return true;
}
