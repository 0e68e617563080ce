// Taking a person's answer. The rules say whose rights it rests on, from the very state that they decide on:
// a process that looked for itself beforehand might see a run that has since gained a vote or other approvers.
import type { People } from "../../workflow/types.js";
import { type Answer, type Command, lacking, objectionToFacts, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { together } from "../people.js";
import type { Request } from "../state.js";
import { ruleOf } from "./kinds/index.js";
import { mayAnswer } from "./rights.js";
import type { Answering } from "./rule.js";

export function takeAnswer(decision: Decision, command: Extract<Command, { type: "answer" }>): Result {
  const { answer } = command;
  const request = decision.state.requests.get(command.request);
  const toConfirm =
    request && !request.outcome ? ruleOf(request).peopleToConfirm(request, answer) : undefined;
  const unconfirmed =
    request && toConfirm && objectionToFacts(command, { who: peopleNamedBy(request), others: toConfirm });
  if (unconfirmed) return unconfirmed;
  if (!command.actor) return lacking({ others: [] });
  const { actor, others = [] } = command;
  if (!request) return refuse("not_found", "This run has no such request.");
  return (
    mayAnswer(decision.state, request, actor, answer.type) ??
    apply({ decision, request, actor, others, answer })
  );
}

/** To have joined an excluded group a moment ago counts as much as to have left an asked one. */
const peopleNamedBy = (request: Request): People =>
  "excluded" in request && request.excluded ? together(request.who, request.excluded) : request.who;

type AnyAnswering = Answering<Request, Answer["type"]>;

function apply(answering: AnyAnswering): Result {
  const { request, answer } = answering;
  const handler = ruleOf(request).answers(request)[answer.type] as (answering: AnyAnswering) => Result;
  return handler(answering);
}
