import { chunk, difference, union } from "es-toolkit/array";
import type { Engine } from "../../../engine/engine.js";
import type { Directory } from "../../../engine/ports.js";
import { isEligible, isParticipant } from "../../../engine/rules/access.js";
import { type Actor, holdsAny, isAdmin, together } from "../../../engine/rules/people.js";
import { isCrowd, keysThrough } from "../../../engine/rules/requests/crowds.js";
import { admittingRequests, participantsOf } from "../../../engine/rules/requests/rights.js";
import type { RunState } from "../../../engine/rules/state.js";
import type { People } from "../../../engine/workflow/types.js";
import type { Priority } from "../../../views/thread/message.js";
import { onlyRefusal, refusalIn } from "../../errors.js";
import { hashOf } from "../posts/post.js";
import type { SlackGateway } from "../slack/gateway.js";
import type { RunChannel } from "./run-channel.js";

/** Whom `people` names at present. `hash` changes whenever they, or their rights, do. */
export async function rosterOf(
  directory: Directory,
  people: People,
): Promise<{ actors: Actor[]; hash: string }> {
  const actors = await directory.members(people);
  const facts = actors.map(({ id, isMember, roles, groups }) =>
    [id, isMember, roles.toSorted(), groups.toSorted()].join(),
  );
  return { actors, hash: hashOf(facts.toSorted()) };
}

/** Everyone in the channel but the bot; undefined if Slack will not say. */
export async function membersOf(
  gateway: SlackGateway,
  channel: string,
  priority: Priority,
): Promise<string[] | undefined> {
  const { userId } = await gateway.slack.identity();
  const members: string[] = [];
  try {
    for await (const page of gateway.pages("conversations.members", priority, { channel }))
      members.push(...(page.members ?? []));
  } catch (error) {
    return void onlyRefusal(error);
  }
  return difference(members, [userId]);
}

/** Follows who takes part in a run, and keeps its private channel to them and to the admins who watch it. */
export class ChannelMembers {
  /** Set while Slack's own list of members is to be read. Otherwise those whom we invited are taken to be there. */
  private listPriority: Priority | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly gateway: SlackGateway,
    private readonly channel: RunChannel,
    private readonly onRefused: () => void,
  ) {}

  /** `isUrgent`: an event says that something has changed. */
  compareWithSlack(isUrgent: boolean): void {
    this.listPriority = isUrgent ? "notice" : (this.listPriority ?? "streaming");
  }

  /**
   * `countApprovers` is given while an approval is open. It is called after the roster is read and before that is
   * stored, so that a change of people which the count has missed always shows as a change of the roster.
   */
  async follow(state: RunState, countApprovers: (() => Promise<unknown>) | undefined): Promise<void> {
    const { channel, closed, isArchived, invited } = this.channel.record;
    if (!state.channel || !channel || isArchived) return;
    // Removing people still keeps them from a shared channel; a public one they read from outside.
    const isPrivate = state.audience === "participants" && !state.chat && (!closed || closed === "shared");
    if (!isPrivate && !countApprovers) return this.channel.update({ people: undefined, roster: undefined });

    const people = together(participantsOf(state), { users: [...state.watchers], groups: [] });
    const roster = await rosterOf(this.engine.directory, people).catch(async (error: unknown) => {
      // The initiator belongs there whatever the groups turn out to hold.
      if (isPrivate && !invited) await this.admitOnly(channel, [state.initiator.id]);
      throw error;
    });
    await countApprovers?.();
    if (isPrivate) await this.admit(channel, state, roster.actors);
    await this.channel.update({ people: JSON.stringify(people), roster: roster.hash });
  }

  /** An archived channel stays readable to its members and follows no group any more, so only the keepers stay. */
  async archive(): Promise<void> {
    const { _id: run, channel, name, keepers = [], isArchived } = this.channel.record;
    if (!channel || !name || isArchived) return;
    const present = (await membersOf(this.gateway, channel, "progress")) ?? [];
    for (const user of difference(present, keepers)) await this.kick(channel, user);
    const refusal = await refusalIn(this.gateway.call("conversations.archive", "progress", { channel }));
    if (refusal && refusal !== "already_archived")
      this.engine.logger.warn(
        { run, channel, refusal },
        "Slack refused to archive a finished run's channel.",
      );
    await this.channel.update({ isArchived: true, people: undefined, roster: undefined, checkAt: undefined });
  }

  private async admit(channel: string, state: RunState, actors: Actor[]): Promise<void> {
    const allowed = actors.filter(
      (actor) => isParticipant(state, actor) || (state.watchers.has(actor.id) && isAdmin(actor)),
    );
    const { invited = [] } = this.channel.record;
    // Counted here, since `state` may be from before the count.
    const few = admittingRequests(state).filter((request) => {
      if (request.kind !== "approval") return true;
      const eligible = actors.filter((actor) => isEligible(state, request, actor));
      return !isCrowd((request.outcome && request.eligible) ?? eligible);
    });
    const unasked = keysThrough(state, few);
    const priority = this.listPriority;
    this.listPriority = undefined;
    try {
      const listed = priority && (await membersOf(this.gateway, channel, priority));
      // One of many approvers comes in by asking, and whoever is in already may stay.
      const inside = new Set([...invited, ...(listed ?? []), ...state.watchers]);
      const wanted = allowed.filter((actor) => inside.has(actor.id) || holdsAny(actor, unasked));
      await this.admitOnly(
        channel,
        union(
          [state.initiator.id],
          wanted.map(({ id }) => id),
        ),
        listed,
      );
    } catch (error) {
      this.listPriority ??= priority;
      throw error;
    }
    if (this.channel.record.refused) this.onRefused();
  }

  private async admitOnly(channel: string, wanted: string[], listed?: string[]): Promise<void> {
    const { invited = [], isLive } = this.channel.record;
    const present = listed ?? invited;
    for (const user of difference(present, wanted)) await this.remove(channel, user, !invited.includes(user));
    // Whoever leaves a finished run's channel is not invited again.
    const missing = difference(wanted, isLive ? present : [...invited, ...present]);
    for (const users of chunk(missing, 100)) await this.invite(channel, users);
    await this.channel.update({ invited: wanted });
  }

  /** Resolves to Slack's code if they are still in the channel. */
  private async kick(channel: string, user: string): Promise<string | undefined> {
    const refusal = await refusalIn(this.gateway.call("conversations.kick", "request", { channel, user }));
    return refusal === "not_in_channel" ? undefined : refusal;
  }

  private async remove(channel: string, user: string, wasAddedByHand: boolean): Promise<void> {
    const refusal = await this.kick(channel, user);
    if (refusal) {
      const text = `${await this.nameOf(user)} is not a participant but can read this channel: Slack refused to remove them (${refusal}). A Slack admin can remove them, or let apps remove people from private channels.`;
      await this.announce(text, `unremoved/${user}`);
    } else if (wasAddedByHand) {
      const text = `${await this.nameOf(user)} was added to this channel but is not a participant of the run, and was removed.`;
      await this.announce(text);
    }
  }

  private async invite(channel: string, users: string[]): Promise<void> {
    const call = this.gateway.call("conversations.invite", "request", { channel, users: users.join() });
    const refusal = await refusalIn(call);
    if (!refusal) return;
    // One person can make Slack refuse them all.
    if (users.length > 1) for (const user of users) await this.invite(channel, [user]);
    else if (!["already_in_channel", "cant_invite_self", "is_archived"].includes(refusal)) {
      const user = users[0]!;
      await this.channel.update({ refused: { ...this.channel.record.refused, [user]: refusal } });
      const text = `Slack refused to add ${await this.nameOf(user)} to this channel (${refusal}). They can still act from their direct messages and the app's Home tab.`;
      await this.announce(text, `uninvited/${user}`);
    }
  }

  private async nameOf(user: string): Promise<string> {
    return (await this.engine.directory.actor(user).catch(() => undefined))?.name ?? user;
  }

  /** With an `id`, it is said only the first time. */
  private announce(text: string, id?: string): Promise<unknown> {
    return this.engine.tell(this.channel.record._id, { type: "announce", text }, id);
  }
}
