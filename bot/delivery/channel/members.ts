// Keeps a private run's channel to its participants and watching admins.
import { chunk } from "es-toolkit/array";
import type { Directory } from "../../../engine/ports.js";
import { isParticipant } from "../../../engine/rules/access.js";
import { type Actor, isAdmin, together } from "../../../engine/rules/people.js";
import { participantsOf } from "../../../engine/rules/requests/rights.js";
import type { RunState } from "../../../engine/rules/state.js";
import type { People } from "../../../engine/workflow/types.js";
import type { Priority } from "../../../views/thread/message.js";
import { pagesOf } from "../../directory/reading.js";
import { callSlack } from "../call.js";
import type { Context } from "../context.js";
import { hashOf } from "../ledger.js";
import { refusalIn, refusalOf } from "../line.js";

export const peopleOf = (state: RunState): People =>
  together(participantsOf(state), { users: [...state.watchers], groups: [] });

/** `hash` changes whenever these people, or their rights, do. */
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

export function entitled(state: RunState, actors: Actor[]): string[] {
  const allowed = actors.filter(
    (actor) => isParticipant(state, actor) || (state.watchers.has(actor.id) && isAdmin(actor)),
  );
  return [...new Set([state.initiator.id, ...allowed.map(({ id }) => id)])];
}

/** Everyone but the bot; undefined if Slack will not say. */
export async function membersOf(
  context: Context,
  channel: string,
  priority: Priority,
): Promise<string[] | undefined> {
  const { slack } = context;
  const { userId } = await slack.identity();
  const members: string[] = [];
  const pages = pagesOf((cursor) =>
    callSlack(context, "conversations.members", priority, { channel, limit: 999, cursor }),
  );
  try {
    for await (const page of pages) members.push(...(page.members ?? []));
  } catch (error) {
    if (refusalOf(error) === undefined) throw error;
    return undefined;
  }
  return members.filter((member) => member !== userId);
}

/** Resolves to Slack's code if they are still in the channel. */
export async function kick(context: Context, channel: string, user: string): Promise<string | undefined> {
  const refusal = await refusalIn(callSlack(context, "conversations.kick", "request", { channel, user }));
  return refusal === "not_in_channel" ? undefined : refusal;
}

/** `present` is who Slack says is in the channel; without it, those whom we invited are taken to be. */
export async function admitOnly(
  context: Context,
  channel: string,
  wanted: string[],
  present?: string[],
): Promise<void> {
  const { ledger } = context;
  const invited = ledger.venue.invited ?? [];
  for (const user of (present ?? invited).filter((member) => !wanted.includes(member))) {
    await remove(context, channel, user, !invited.includes(user));
  }
  // Whoever leaves a finished run's channel is left in peace.
  const known = ledger.venue.isLive ? (present ?? invited) : [...invited, ...(present ?? [])];
  await invite(
    context,
    channel,
    wanted.filter((user) => !known.includes(user)),
  );
  await ledger.updateVenue({ invited: wanted });
}

async function remove(
  context: Context,
  channel: string,
  user: string,
  wasAddedByHand: boolean,
): Promise<void> {
  const refusal = await kick(context, channel, user);
  if (!refusal && !wasAddedByHand) return;
  const name = await nameOf(context, user);
  if (!refusal)
    return announce(
      context,
      `${name} was added to this channel but is not a participant of the run, and was removed.`,
    );
  const text = `${name} is not a participant but can read this channel: Slack refused to remove them (${refusal}). A Slack admin can remove them, or let apps remove people from private channels.`;
  await announce(context, text, `unremoved/${user}`);
}

async function invite(context: Context, channel: string, users: string[]): Promise<void> {
  for (const batch of chunk(users, 100)) {
    const refusal = await refusalIn(
      callSlack(context, "conversations.invite", "request", { channel, users: batch.join() }),
    );
    if (!refusal) continue;
    // One person can make Slack refuse them all.
    if (batch.length > 1) for (const user of batch) await invite(context, channel, [user]);
    else if (!["already_in_channel", "cant_invite_self", "is_archived"].includes(refusal))
      await reportUninvited(context, batch[0]!, refusal);
  }
}

async function reportUninvited(context: Context, user: string, refusal: string): Promise<void> {
  const { ledger } = context;
  await ledger.updateVenue({ refused: { ...ledger.venue.refused, [user]: refusal } });
  const text = `Slack refused to add ${await nameOf(context, user)} to this channel (${refusal}). They can still act from their direct messages and the app's Home tab.`;
  await announce(context, text, `uninvited/${user}`);
}

async function nameOf({ engine }: Context, user: string): Promise<string> {
  return (await engine.directory.actor(user).catch(() => undefined))?.name ?? user;
}

/** With `once`, it is said only the first time. */
async function announce({ engine, ledger }: Context, text: string, once?: string): Promise<void> {
  await engine.tell(ledger.run, { type: "announce", text }, once);
}
