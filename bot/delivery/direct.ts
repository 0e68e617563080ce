import { difference, union } from "es-toolkit/array";
import type { Engine } from "../../engine/engine.js";
import { maySeeRequests } from "../../engine/rules/access.js";
import { known, MAIN } from "../../engine/rules/lookup.js";
import { holdersOf } from "../../engine/rules/people.js";
import { isUnseen } from "../../engine/rules/requests/expiry.js";
import { awaits } from "../../engine/rules/requests/rights.js";
import type { Approval, Entry, RunState } from "../../engine/rules/state.js";
import { reviewsDue } from "../../views/requests/approval/notices.js";
import {
  concernsAdmins,
  directKey,
  endNotices,
  hasFailedCleanUp,
  problemNotice,
  requestNotices,
} from "../../views/thread/direct.js";
import type { Links, Message } from "../../views/thread/message.js";
import type { Asked } from "../../views/thread/review-notice.js";
import type { SlackDirectory } from "../directory/directory.js";
import type { Exposure } from "./channel/status.js";
import type { RunParts } from "./parts.js";
import { SeenApprovals } from "./seen.js";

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

/** Finds who is to get a direct message about one run, and hands those messages to its `MessageSync`. */
export class DirectMessages {
  /** Who has a message about each request. One that still waits counts, so that the request's closing replaces it. */
  private readonly told = new Map<string, Set<string>>();
  /** The requests whose messages are yet to be drawn. */
  private readonly changed = new Set<string>();
  /** For each approval with many approvers, the keys of the short notices that are due. */
  private readonly reviews = new Map<string, Set<string>>();
  private readonly seen: SeenApprovals;

  constructor(
    private readonly engine: Engine,
    private readonly directory: SlackDirectory,
    private readonly run: RunParts,
  ) {
    for (const post of run.posts.byKey.values()) if (!post.isSealed) this.noteTold(post);
    this.seen = new SeenApprovals(engine, run);
  }

  draw(state: RunState, changed: Entry[], links: Links): void {
    const { channel, messages, posts } = this.run;
    const { status, record } = channel;
    this.seen.follow(state);
    for (const entry of changed) if (entry.kind === "request") this.changed.add(entry.request);
    messages.want(problemsOf(this.run, state).map(([topic, text]) => problemNotice(state, topic, text)));
    if (status.is === "exposed") {
      this.drawLater("exposure", async () =>
        union([state.initiator.id], await this.admins()).map((user) =>
          problemNotice(state, `${status.how}/${record.mended ?? 0}/${user}`, exposures[status.how], user),
        ),
      );
    }
    // The other messages link to the thread, so they wait for a thread that is on its way.
    if (state.channel && !record.closed && !posts.rootOf(MAIN)?.ts) return;
    const toThread: Links = { ...links, thread: (session) => links.thread(session) ?? links.thread(MAIN) };
    for (const id of this.changed) this.drawLater(id, () => this.aboutRequest(id, toThread));
    this.changed.clear();
    if (state.finishedAt === undefined) return;
    const isForAdmins = hasFailedCleanUp(state);
    this.drawLater("end", async () => endNotices(state, isForAdmins ? await this.admins() : [], links));
  }

  /** Finding the recipients asks the directory, so it is done in the background, where it holds up no thread. */
  private drawLater(topic: string, render: () => Promise<Message[]>): void {
    this.run.background.start(`tell ${topic}`, async () => {
      const messages = await render();
      for (const { place, isObsolete } of messages)
        if (place.kind === "direct" && !isObsolete) this.noteTold(place);
      this.run.messages.want(messages);
    });
  }

  private sendReviews(state: RunState, approval: Approval): void {
    const { run } = this;
    const keys = new Set<string>();
    this.reviews.set(approval.id, keys);
    for (const { user, topic, copy, isReminder } of reviewsDue(state, approval)) {
      // They were asked while the approvers were still few.
      if (!isReminder && run.messages.has(directKey(approval, copy, user))) continue;
      const key = directKey(approval, topic, user);
      keys.add(key);
      if (run.posts.byKey.get(key)?.ts) continue;
      const asked = (): Asked | undefined =>
        this.reviews.get(approval.id)?.has(key) ? { state, approval, isReminder } : undefined;
      run.background.start(key, async () => {
        await run.notices.send({ run, key, user, asked });
        if (isUnseen(approval) && run.posts.byKey.has(key)) run.redraw();
      });
    }
  }

  private noteTold({ request, user }: { request?: string; user?: string }): void {
    if (request && user) this.told.set(request, (this.told.get(request) ?? new Set<string>()).add(user));
  }

  private async admins(): Promise<string[]> {
    return (await this.directory.members(holdersOf("admin"))).map(({ id }) => id);
  }

  private async aboutRequest(id: string, links: Links): Promise<Message[]> {
    const { directory } = this;
    const state = await this.engine.read(this.run.id);
    if (!state) return [];
    const request = known(state.requests, id);
    if (request.kind === "approval") this.sendReviews(state, request);
    const candidates =
      request.kind === "form" && !request.outcome ? await directory.members(request.who) : [];
    const told = [...(this.told.get(id) ?? [])];
    // Someone who was replaced is shown a decision's comment only if they could read it in the thread.
    const users =
      request.kind === "approval" && request.outcome ? difference(told, request.eligible ?? []) : [];
    const channel = state.audience === "channel" && this.run.channel.record.channel;
    const readers: string[] = [];
    for (const actor of users.length > 0 ? await directory.members({ users, groups: [] }) : [])
      if (maySeeRequests(state, actor) || (channel && (await directory.channels.isOpenTo(channel, actor))))
        readers.push(actor.id);
    const asked = candidates.filter((actor) => awaits(state, request, actor)).map((actor) => actor.id);
    const admins = concernsAdmins(request) ? await this.admins() : [];
    const connect = await this.engine.signIns?.linksFor(state, request, admins);
    return requestNotices(state, request, { told, readers, asked, connect, admins }, links);
  }
}

/** What keeps the initiator from seeing the run in its thread. Each topic is told once. */
function problemsOf({ channel, posts }: RunParts, state: RunState): [topic: string, text: string][] {
  const { status, record } = channel;
  const problems: [string, string][] = [];
  if (status.is === "closed") {
    const { refusal } = status;
    const cause = closures[refusal] ?? `Slack refuses the bot's messages in the run's channel (${refusal})`;
    problems.push([`closed/${cause}`, `${cause}, so its thread shows no more.`]);
  }
  const refusal = record.refused?.[state.initiator.id];
  if (refusal)
    problems.push(["uninvited", `Slack refused to add you to the run's private channel (${refusal}).`]);
  for (const { id, name } of state.sessions.values()) {
    const thread = id === MAIN ? "the run's thread" : `the thread “${name}”`;
    const text = `The first message of ${thread} was deleted, so nothing more is posted there.`;
    if (posts.rootOf(id)?.isGone) problems.push([`gone/${id}`, text]);
  }
  return problems;
}
