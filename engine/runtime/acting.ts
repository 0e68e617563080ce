// Puts facts about people to a person's action, and sends it to the run.
import { isDeepStrictEqual } from "node:util";
import type { Directory } from "../ports.js";
import { noSuchRun } from "../rules/access.js";
import { type Action, type Refusal, refuse, type Result } from "../rules/commands.js";
import type { Actor } from "../rules/people.js";
import type { RunState } from "../rules/state.js";
import type { People } from "../workflow/types.js";
import type { Writer } from "./writer.js";

const decisions = new Set(["approval", "form", "recovery", "budget"]);

/** Fails closed: when the directory cannot say who someone is, nothing is done in their name. */
export async function asPeople<Value>(ask: () => Promise<Value>): Promise<Value | Refusal> {
  try {
    return await ask();
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    return refuse(
      "unavailable",
      `Nothing was done, because Slack could not confirm who you are or what you may do. ${cause}`,
    );
  }
}

export const unknownPerson = (user: string): Refusal =>
  refuse("forbidden", `${user} is not a person in this workspace.`);

/** The people whom a decision asks, if the action is one: they are checked against Slack afresh. */
function askedBy(state: RunState, action: Action): { who: People; voters: string[] } | undefined {
  const request = action.type === "answer" ? state.requests.get(action.request) : undefined;
  if (!request || request.outcome || !decisions.has(request.kind)) return undefined;
  return {
    who: request.who,
    voters: request.kind === "approval" ? request.votes.map(({ by }) => by.id) : [],
  };
}

export async function act(
  writer: Writer,
  directory: Directory,
  run: string,
  user: string | Actor,
  action: Action,
  id?: string,
): Promise<Result> {
  for (;;) {
    const asked =
      action.type === "answer" ? await writer.peek(run, (state) => askedBy(state, action)) : undefined;
    const named =
      action.type === "answer" && action.answer.type === "reassign"
        ? action.answer.to
        : (asked?.voters ?? []);
    const lookUp = (person: string | Actor): Promise<Actor | undefined> =>
      typeof person === "string" ? directory.actor(person, asked?.who) : Promise.resolve(person);
    const people = await asPeople(() => Promise.all([user, ...named].map(lookUp)));
    if ("ok" in people) return people;
    const [actor, ...found] = people;
    if (!actor) return typeof user === "string" ? unknownPerson(user) : noSuchRun;
    // Someone whom Slack no longer knows holds nothing.
    const others = named.map(
      (id, index) => found[index] ?? { id, name: id, isMember: false, roles: [], groups: [] },
    );

    const stillFits = (state: RunState): boolean => {
      const now = askedBy(state, action);
      return !now || isDeepStrictEqual(now.who, asked?.who);
    };
    const result = await writer.submit(run, { ...action, actor, others, id }, { stillFits });
    if (result) return result;
  }
}
