import { mayRead } from "../../engine/rules/access.js";
import { MAIN } from "../../engine/rules/lookup.js";
import { holdersOf } from "../../engine/rules/people.js";
import { awaits } from "../../engine/rules/requests/rights.js";
import type { Request, RunState } from "../../engine/rules/state.js";
import {
  concernsAdmins,
  endNotices,
  hasFailedCleanUp,
  problemNotice,
  requestNotices,
} from "../../views/thread/direct.js";
import type { Links, Message } from "../../views/thread/message.js";
import { type Exposure, isExposure } from "./channel/exposure.js";
import type { Context } from "./context.js";

const closures: Record<string, string> = {
  is_archived: "The run's channel was archived",
  is_inactive: "The run's channel was archived",
  not_in_channel: "The bot was removed from the run's channel",
  channel_not_found: "The run's channel was deleted, or the bot was removed from it",
};

const exposures: Record<Exposure, string> = {
  made_public:
    "The run's private channel was made public, so the whole workspace can read what is in it. Nothing more is posted there until a Slack admin makes it private again.",
  shared:
    "The run's private channel was shared with another organisation, whose people can read what is in it once they join. Nothing more is posted there until a Slack admin disconnects it.",
};

async function admins({ engine }: Context): Promise<string[]> {
  return (await engine.directory.members(holdersOf("admin"))).map(({ id }) => id);
}

/** Someone who was replaced is shown a decision's comment only if they could read it in the thread. */
async function readersAmong(
  { directory, ledger }: Context,
  state: RunState,
  request: Request,
  told: string[],
): Promise<string[]> {
  if (request.kind !== "approval" || !request.outcome) return [];
  const users = told.filter((user) => !request.eligible?.includes(user));
  if (users.length === 0) return [];
  const channel = state.audience === "channel" && ledger.venue.channel;
  const readers: string[] = [];
  for (const actor of await directory.members({ users, groups: [] }))
    if (mayRead(state, actor) || (channel && (await directory.channels.isOpenTo(channel, actor))))
      readers.push(actor.id);
  return readers;
}

export async function noticesOfRequest(
  context: Context,
  state: RunState,
  request: Request,
  links: Links,
): Promise<Message[]> {
  const candidates =
    request.kind === "form" && !request.outcome ? await context.engine.directory.members(request.who) : [];
  const told = [...(context.ledger.told.get(request.id) ?? [])];
  const recipients = {
    told,
    readers: await readersAmong(context, state, request, told),
    asked: candidates.filter((actor) => awaits(state, request, actor)).map(({ id }) => id),
    admins: concernsAdmins(request) ? await admins(context) : [],
  };
  return requestNotices(state, request, recipients, links);
}

export async function noticesOfEnd(context: Context, state: RunState, links: Links): Promise<Message[]> {
  return endNotices(state, hasFailedCleanUp(state) ? await admins(context) : [], links);
}

export async function noticesOfExposure(context: Context, state: RunState): Promise<Message[]> {
  const { closed, mended = 0 } = context.ledger.venue;
  if (!isExposure(closed)) return [];
  return [...new Set([state.initiator.id, ...(await admins(context))])].map((user) =>
    problemNotice(state, `${closed}/${mended}/${user}`, exposures[closed], user),
  );
}

/** What keeps the initiator from seeing the run in its thread. */
export function noticesOfProblems({ ledger }: Context, state: RunState): Message[] {
  const { closed, refused } = ledger.venue;
  const problems = new Map<string, string>();
  if (closed && !isExposure(closed)) {
    const cause = closures[closed] ?? `Slack refuses the bot's messages in the run's channel (${closed})`;
    problems.set(`closed/${cause}`, `${cause}, so its thread shows no more.`);
  }
  const refusal = refused?.[state.initiator.id];
  if (refusal)
    problems.set("uninvited", `Slack refused to add you to the run's private channel (${refusal}).`);
  for (const { id, name } of state.sessions.values()) {
    const thread = id === MAIN ? "the run's thread" : `the thread “${name}”`;
    if (ledger.rootOf(id)?.isGone)
      problems.set(
        `gone/${id}`,
        `The first message of ${thread} was deleted, so nothing more is posted there.`,
      );
  }
  return [...problems].map(([topic, problem]) => problemNotice(state, topic, problem));
}
