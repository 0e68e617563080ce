// Puts facts about people to a person's action, and sends it to the run.
import type { Directory } from "../ports.js";
import { type Action, type PeopleNeeded, type Refusal, refuse, type Result } from "../rules/commands.js";
import type { Actor } from "../rules/people.js";
import type { Writer } from "./writer.js";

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

async function lookUp(
  directory: Directory,
  user: string | Actor,
  { who, others }: PeopleNeeded,
): Promise<{ actor: Actor; others: Actor[] } | Refusal> {
  const id = typeof user === "string" ? user : user.id;
  const [actor, ...found] = await Promise.all([
    typeof user === "string" || who ? directory.actor(id, who) : user,
    ...others.map((other) => directory.actor(other, who)),
  ]);
  if (!actor) return unknownPerson(id);
  // Someone whom Slack no longer knows holds nothing.
  const nobody = (other: string): Actor => ({
    id: other,
    name: other,
    isMember: false,
    roles: [],
    groups: [],
  });
  return { actor, others: others.map((other, index) => found[index] ?? nobody(other)) };
}

export async function act(
  writer: Writer,
  directory: Directory,
  run: string,
  user: string | Actor,
  action: Action,
  id?: string,
): Promise<Result> {
  const send = async (confirmed: PeopleNeeded): Promise<Result> => {
    const people = await asPeople(() => lookUp(directory, user, confirmed));
    return "ok" in people ? people : writer.submit(run, { ...action, ...people, confirmed, id });
  };
  let result = await (action.type === "answer"
    ? writer.submit(run, { ...action, id })
    : send({ others: [] }));
  while (!result.ok && result.needs) result = await send(result.needs);
  return result;
}
