// The people of a workflow test. Slack is not asked, so its groups are whatever the test says they are.
import { type Config, isOpenRole } from "../config.js";
import { stepsOf } from "../queries/decisions.js";
import type { Answer } from "../rules/commands.js";
import { type Actor, isAmong } from "../rules/people.js";
import { mayAnswer } from "../rules/requests/rights.js";
import type { Request, RunState } from "../rules/state.js";
import { type Role, roles } from "../workflow/types.js";
import type { WorkflowTest } from "./parse.js";
import { INITIATOR, type WrittenPerson } from "./schema.js";

const nobody: WrittenPerson = { groups: [], roles: [] };

export class Cast {
  readonly initiator: Actor;

  constructor(
    private readonly test: WorkflowTest,
    private readonly config: Config,
  ) {
    // The test is of what a run does, so its initiator is someone who may start it.
    const limits = [test.workflow, ...Object.values(test.innerWorkflows ?? {})].flatMap(
      ({ initiators }) => initiators ?? [],
    );
    const written = test.people[INITIATOR] ?? nobody;
    const byUser = limits.filter(({ groups }) => groups.length === 0).map(({ users }) => users);
    const standIn = byUser[0]?.find((user) => byUser.every((users) => users.includes(user)));
    const actor = this.actor(standIn ?? INITIATOR, { ...written, name: written.name ?? INITIATOR });
    const lacking = limits.flatMap((people) => (isAmong(actor, people) ? [] : people.groups));
    this.initiator = {
      ...actor,
      groups: [...actor.groups, ...lacking],
      roles: [...actor.roles, "requester"],
    };
  }

  /** An entry of `people`, an id or an email. */
  named(name: string): Actor {
    return name === INITIATOR ? this.initiator : this.actor(name, this.test.people[name] ?? nobody);
  }

  /** An entry of `people`, by its id or email. Any other id or email stands for itself. */
  find(idOrEmail: string): Actor {
    const listed = [INITIATOR, ...Object.keys(this.test.people)].map((name) => this.named(name));
    const isMeant = ({ id, email }: Actor): boolean => id === idOrEmail || email?.toLowerCase() === idOrEmail;
    return listed.find(isMeant) ?? this.actor(idOrEmail, nobody);
  }

  /** Someone who may give this answer and has not yet; the initiator only if nobody else may. */
  someoneFor(state: RunState, request: Request, answer: Answer["type"]): Actor | undefined {
    const voters = stepsOf(request).flatMap(({ decision, by }) => (decision === "voted" ? [by?.id] : []));
    const { users, groups } = request.who;
    const asked = { groups: [], roles: request.role ? [request.role] : [] };
    const membersOf = (group: string): Actor[] => {
      const [, members] =
        Object.entries(this.config.groups).find(([name]) => name.toLowerCase() === group.toLowerCase()) ?? [];
      const standIn = (): Actor =>
        this.actor(`${group} member ${voters.length + 1}`, { ...asked, groups: [group] });
      return members?.map((user) => this.actor(user, asked)) ?? [standIn()];
    };
    const { id, email } = this.initiator;
    const others = [...users.map((user) => this.actor(user, asked)), ...groups.flatMap(membersOf)].filter(
      (actor) => actor.id !== id && actor.id !== email,
    );
    const holders = (request.who.roles ?? []).map((role) => this.actor(role, { groups: [], roles: [role] }));
    return [...others, ...holders, this.initiator].find(
      (actor) => !voters.includes(actor.id) && !mayAnswer(state, request, actor, answer),
    );
  }

  private actor(key: string, written: WrittenPerson): Actor {
    const { id = key, name = key, email = key.includes("@") ? key : undefined } = written;
    const person: Actor = { id, name, email, isMember: true, roles: [], groups: [] };
    const inConfig = Object.entries(this.config.groups).filter(([, users]) =>
      isAmong(person, { users, groups: [] }),
    );
    const member = { ...person, groups: [...written.groups, ...inConfig.map(([group]) => group)] };
    const holds = (role: Role): boolean => {
      const holders = this.config.roles[role];
      return (
        written.roles.includes(role) ||
        (holders ? isAmong(member, holders) : isOpenRole(this.config.roles, role))
      );
    };
    return { ...member, roles: roles.filter(holds) };
  }
}
