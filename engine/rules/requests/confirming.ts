// Whose rights a command rests on. The rules say so from the very state that they decide on, because a
// process that looked for itself beforehand might see a run that has since gained a vote or other approvers.
import { isDeepStrictEqual } from "node:util";
import { type Command, type PeopleNeeded, type Refusal, refuse } from "../commands.js";
import type { Request, RunState } from "../state.js";

/** Answers to these let out no write and no money, so cached facts will do. Any other kind is confirmed. */
const conversational = new Set<Request["kind"]>([
  "question",
  "presence",
  "elicitation",
  "stall",
  "timer",
  "signal",
  "worker",
]);

function peopleToConfirm(state: RunState, command: Command): PeopleNeeded | undefined {
  if (command.type !== "answer" && command.type !== "staff") return undefined;
  const request = state.requests.get(command.request);
  if (!request || request.outcome || conversational.has(request.kind)) return undefined;
  if (command.type === "staff") return { who: request.who, others: [] };
  const voters = request.kind === "approval" ? request.votes.map(({ by }) => by.id) : [];
  const named = command.answer.type === "reassign" ? command.answer.to : [];
  return { who: request.who, others: [...new Set([...voters, ...named])] };
}

export const lacking = (needs: PeopleNeeded): Refusal => ({
  ...refuse("unavailable", "Nothing was done, because the people concerned have yet to be looked up."),
  needs,
});

/** Refuses a command whose facts about people were not read for the request as it now stands. */
export function objectionToFacts(state: RunState, command: Command): Refusal | undefined {
  const needs = peopleToConfirm(state, command);
  return needs && !isDeepStrictEqual(needs, command.confirmed) ? lacking(needs) : undefined;
}
