import { Background } from "../../engine/async/background.js";
import { MAIN } from "../../engine/rules/lookup.js";
import { type Owed, owed } from "../../engine/rules/owed.js";
import type { Entry, RunState } from "../../engine/rules/state.js";
import { peopleInFields } from "../../views/thread/fields.js";
import type { Links, Message } from "../../views/thread/message.js";
import { runCard, sessionRoots } from "../../views/thread/run-card.js";
import { ARCHIVE_AFTER_MS } from "./channel/run-channel.js";
import { precedenceOf } from "./precedence.js";
import { DirectMessages } from "./direct.js";
import { loadRun, type RunParts, type SharedParts } from "./parts.js";
import { permalinkOf } from "./posts/post.js";
import { isWorthAnEdit } from "./queue.js";
import { recipientOf } from "./recipient.js";
import { changedEntries, type PartialReply, renderChat, renderEntry } from "./render.js";
import { postingTimeOf } from "./seen.js";

type Loaded = RunParts & { direct: DirectMessages };

/** Commits that come faster than this are drawn together. */
const SYNC_GAP_MS = 40;

/** A run that only waits for a tool server to start, or for an upload, is about to look different, so its first card waits a moment. */
function isAboutToChange({ hold, entries, files, startedAt }: RunState, now: number): boolean {
  const isBrief = hold?.reason === "server" || (hold?.reason === "slack" && files.size > 0);
  return isBrief && entries.size === 0 && now - startedAt < 2000;
}

/** Keeps Slack in step with one run: from reading its state to clearing its dirty mark. */
export class RunSync {
  /** For each step that is still writing. */
  private readonly partials = new Map<string, PartialReply>();
  /** What was written in a step that has not been drawn yet. */
  private readonly firstWords = new Map<string, string>();
  private readonly names = new Map<string, string>();
  private readonly background: Background;
  private run: Loaded | undefined;
  private drawn = { position: 0, reopenings: 0 };
  /** Changes when somebody else may have come to take part, or has to be asked. */
  private people = "";
  /** The position that the next round has to show. */
  private owedPosition = 0;
  private wantedCheck: { isUrgent: boolean } | undefined;

  /** `onRest` is called when Slack shows all that there is. A run that `isNew` has nothing stored here yet. */
  constructor(
    private readonly shared: SharedParts,
    readonly id: string,
    private readonly knowsExposures: () => boolean,
    private readonly onRest: () => void,
    private readonly isNew: boolean,
  ) {
    const { clock, report } = shared;
    this.background = new Background(clock, report, () => void this.rest().catch(report));
  }

  get writingSteps(): string[] {
    return [...this.partials.keys()];
  }

  /** Whether its work in hand will show that position of the run. */
  covers(position: number): boolean {
    return this.isBusy && this.drawn.position >= position;
  }

  /** Without a position, it looks for all that the log has. */
  sync(position = Infinity): void {
    this.owedPosition = Math.max(this.owedPosition, position);
    this.background.start("sync", () => this.syncOnce());
  }

  showPartial(step: string, text: string): void {
    const partial = this.partials.get(step);
    // What is read from the database may be older than what this process has heard.
    if (partial ? partial.text.startsWith(text) : this.firstWords.has(step)) return;
    if (partial) partial.text = text;
    else this.firstWords.set(step, text);
    this.sync();
  }

  /** Compares the channel and its people with Slack. `isUrgent`: an event says that something has changed. */
  check(isUrgent: boolean): void {
    if (!this.wantedCheck?.isUrgent) this.wantedCheck = { isUrgent };
    this.sync();
  }

  stop(): Promise<void> {
    return this.background.stop();
  }

  /** A reply that is being written keeps the run dirty, so that a process that takes over goes on streaming it. */
  private get isBusy(): boolean {
    return !this.background.isIdle || this.partials.size > 0;
  }

  private async rest(): Promise<void> {
    if (!this.isBusy) await this.shared.feed.markShown(this.id, this.drawn.position);
    if (!this.isBusy) this.onRest();
  }

  private async syncOnce(): Promise<void> {
    // None is owed in a round that repeats a failed one.
    const enough = this.owedPosition || Infinity;
    this.owedPosition = 0;
    const state = await this.shared.engine.read(this.id, enough);
    if (!state) return;
    const run = (this.run ??= await this.load());
    run.gateway.precedence = precedenceOf(state);
    // The state is shared, and may advance during the awaits below. The next round draws those entries again.
    const { position } = state;
    // Approvers are left to `#followPeople`, which must count them at a certain point of its own work.
    for (const work of owed(state).filter(({ kind }) => kind !== "approvers"))
      this.background.start(JSON.stringify(work), () => this.handle(run, work, state));
    if (isAboutToChange(state, this.shared.clock.now()))
      return this.background.sleep(SYNC_GAP_MS).then(() => this.sync());
    const following = this.followChannel(run, state);
    // Drawing needs only to know where the thread is.
    if (!run.channel.record.channel || state.chat) await following;
    await Promise.all([following, this.draw(run, state, position)]);
    if (this.wantedCheck) this.startCheck(run, state, this.wantedCheck.isUrgent);
    await this.background.sleep(SYNC_GAP_MS);
  }

  private async load(): Promise<Loaded> {
    const run = await loadRun(this.shared, this.id, this.background, () => this.sync(), this.isNew);
    if (run.channel.record.name) {
      // A private channel may have been opened to others while no process was listening.
      while (!this.knowsExposures()) await this.background.sleep(100);
      await run.channel.readEvents();
    }
    return { ...run, direct: new DirectMessages(this.shared.engine, this.shared.directory, run) };
  }

  private async handle(run: RunParts, work: Owed, state: RunState): Promise<void> {
    await this.shared.owedHandlers[work.kind](run, work as never, state);
  }

  private async followChannel(run: RunParts, state: RunState): Promise<void> {
    const { channel } = run;
    if (!state.channel && (state.finishedAt === undefined || !channel.record.channel)) return;
    await channel.follow(state);
    if (state.chat) await run.posts.borrow(channel.record.channel ?? "", state.chat.thread);
    this.background.start("plan check", () => channel.planCheck(state, this.shared.checkPeriod));
    const people = JSON.stringify([[...state.participants], [...state.watchers], approversOwed(state)]);
    if (people !== this.people) this.followPeople(run);
    this.people = people;
  }

  private followPeople(run: RunParts): void {
    this.background.start("people", async () => {
      const state = await this.shared.engine.read(this.id);
      const count = state && approversOwed(state);
      if (state) await run.members.follow(state, count && (() => this.handle(run, count, state)));
    });
  }

  private startCheck(run: RunParts, { finishedAt = Infinity }: RunState, isUrgent: boolean): void {
    const { channel, members } = run;
    this.wantedCheck = undefined;
    channel.checkBegan();
    members.compareWithSlack(isUrgent);
    this.background.start("check", async () => {
      await channel.readEvents();
      await channel.inspect();
      // Only now is it known whether the channel takes people again.
      this.followPeople(run);
      if (this.shared.clock.now() >= finishedAt + ARCHIVE_AFTER_MS) await members.archive();
      this.sync();
    });
  }

  private async draw(run: Loaded, state: RunState, position: number): Promise<void> {
    const { channel, messages } = run;
    await this.followQueue(run, state);
    const links = await this.linksOf(run, state);
    const { reopenings, record } = channel;
    const entries = changedEntries(state, reopenings > this.drawn.reopenings ? 0 : this.drawn.position);
    if (state.channel && record.channel) {
      const exists = (key: string): boolean => messages.has(key);
      const render = (entry: Entry): Message[] => renderEntry(state, entry, links, this.partials, exists);
      messages.want(
        state.chat
          ? renderChat(state, entries, render, exists)
          : [runCard(state, links, record.queued), ...sessionRoots(state, links), ...entries.flatMap(render)],
      );
      await this.followPartials(state, entries);
    }
    run.direct.draw(state, entries, links);
    this.drawn = { position, reopenings };
  }

  private async followPartials(state: RunState, entries: Entry[]): Promise<void> {
    for (const entry of entries) {
      if (entry.kind !== "reply") continue;
      const { step } = entry;
      if (entry.state !== "writing") this.partials.delete(step);
      else if (!this.partials.has(step)) {
        this.partials.set(step, { text: "", recipient: await this.recipientOf(state, entry) });
        this.showPartial(step, this.firstWords.get(step) ?? "");
      }
      this.firstWords.delete(step);
    }
  }

  /** A stream names its recipient's workspace too, and only a member's is known. */
  private async recipientOf(state: RunState, reply: Entry): Promise<string | undefined> {
    const id = recipientOf(state, reply);
    const profile = id ? await this.shared.directory.profiles.one(id).catch(() => undefined) : undefined;
    return profile?.isMember ? id : undefined;
  }

  private async followQueue({ channel }: RunParts, { hold }: RunState): Promise<void> {
    const number = hold?.reason === "capacity" ? await this.shared.engine.queuePosition(this.id) : undefined;
    if (number === undefined) await channel.update({ queued: undefined });
    else if (isWorthAnEdit(channel.record.queued, number))
      await channel.update({ queued: { number, at: this.shared.clock.now() } });
  }

  private async linksOf(run: RunParts, state: RunState): Promise<Links> {
    const { gateway, posts } = run;
    const { url } = await gateway.slack.identity();
    // Each name is asked for once. Someone whom Slack does not name goes by their id, so that no card waits for them.
    const unknown = peopleInFields(state).filter((id) => !this.names.has(id));
    const profiles = await this.shared.directory.profiles.many(unknown).catch(() => []);
    for (const id of unknown) this.names.set(id, id);
    for (const { id, name } of profiles) this.names.set(id, name);
    const ahead = new Map<string, string | undefined>();
    for (const other of state.ahead?.first ?? [])
      if (typeof other !== "string")
        ahead.set(other.run, permalinkOf(url, await this.shared.posts.rootOf(other.run, MAIN)));
    return {
      ahead,
      thread: (session) => permalinkOf(url, posts.rootOf(session)),
      task: (id) => permalinkOf(url, posts.firstOfTask.get(id)),
      names: this.names,
      postingTime: (request) => postingTimeOf(run, request),
    };
  }
}

const approversOwed = (state: RunState): Owed | undefined =>
  owed(state).find(({ kind }) => kind === "approvers");
