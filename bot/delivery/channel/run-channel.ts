import type { Clock } from "../../../engine/async/clock.js";
import { askersOf } from "../../../engine/rules/people.js";
import type { RunState } from "../../../engine/rules/state.js";
import { onlyRefusal } from "../../errors.js";
import type { RunPosts } from "../posts/store.js";
import type { SlackGateway } from "../slack/gateway.js";
import { type ChannelRecord, type ChannelStatus, channelStatus, exposureOf } from "./status.js";
import type { ChannelStore } from "./store.js";

export const ARCHIVE_AFTER_MS = 7 * 24 * 3_600_000;
/** A channel is compared with Slack once in this many check periods, in case an event was missed. */
const LIVE_CHECK_PERIODS = 5;
const FINISHED_CHECK_PERIODS = 120;

export const routineCheckAt = ({ isLive }: ChannelRecord, now: number, checkPeriod: number): number =>
  now + checkPeriod * (isLive ? LIVE_CHECK_PERIODS : FINISHED_CHECK_PERIODS);

/** Where one run is shown, and whether messages can go there. Kept in memory, and written through. */
export class RunChannel {
  /** Counts the times that it has opened again, after each of which the whole run is drawn anew. */
  reopenings = 0;
  private following = Promise.resolve();

  constructor(
    private readonly store: ChannelStore,
    private readonly gateway: SlackGateway,
    private readonly posts: RunPosts,
    private readonly clock: Clock,
    private readonly current: ChannelRecord,
  ) {}

  get record(): Readonly<ChannelRecord> {
    return this.current;
  }

  get status(): ChannelStatus {
    return channelStatus(this.record);
  }

  async update(changes: Partial<ChannelRecord>): Promise<void> {
    const { record } = this;
    const fields = Object.keys(changes) as (keyof ChannelRecord)[];
    if (fields.every((field) => JSON.stringify(changes[field]) === JSON.stringify(record[field]))) return;
    await this.store.update(record._id, changes);
    if (record.closed && "closed" in changes && !changes.closed) this.reopenings++;
    Object.assign(record, changes);
  }

  isNameShared(): Promise<boolean> {
    return this.store.isNameShared(this.record);
  }

  /** Stores what must be known without the run's state, such as after the run is deleted. */
  follow(state: RunState, channel = state.channel): Promise<void> {
    // In turn, so that what is on its way to the database is not sent again.
    const next = (): Promise<void> => this.update(this.factsOf(state, channel));
    return (this.following = this.following.then(next, next));
  }

  private factsOf(state: RunState, channel: string | undefined): Partial<ChannelRecord> {
    return {
      ...(!this.record.channel && { channel }),
      isLive: state.finishedAt === undefined || undefined,
      ...(state.audience === "participants" && {
        keepers: keepersOf(state),
        archiveAt: state.finishedAt && state.finishedAt + ARCHIVE_AFTER_MS,
      }),
    };
  }

  /** A private channel is checked until it is archived; any other only while it is closed to an unfinished run. */
  async planCheck({ finishedAt }: RunState, checkPeriod: number): Promise<void> {
    const { _id, name, closed, isArchived, isLive, checkAt = Infinity } = this.record;
    if (isArchived || !(name || (closed && isLive))) return;
    const now = this.clock.now();
    const routine = routineCheckAt(this.record, now, checkPeriod);
    const at = Math.min(routine, Math.max((finishedAt ?? Infinity) + ARCHIVE_AFTER_MS, now + 1000));
    if (checkAt <= at) return;
    await this.store.checkBy(_id, at);
    this.current.checkAt = at;
  }

  /** The planned check has begun, so `planCheck` plans another. */
  checkBegan(): void {
    this.current.checkAt = undefined;
  }

  /** Takes in what Slack's events have said, whichever process heard them. */
  async readEvents(): Promise<void> {
    const stored = await this.store.load(this.record._id);
    if (channelStatus(stored).is === "exposed") this.current.closed = stored.closed;
    const { channel: from } = this.record;
    if (from && stored.channel && stored.channel !== from) {
      await this.posts.move(from, stored.channel);
      // A refusal under the old id says nothing of the new one.
      if (this.status.is === "closed") await this.update({ closed: undefined });
      this.current.channel = stored.channel;
    }
    await this.posts.readDeletions();
  }

  /** Asks Slack whether the channel takes messages, if an event or an earlier refusal gives cause to. */
  async inspect(): Promise<void> {
    const { _id, channel, name, isLive, closed: before, mended = 0 } = this.record;
    const wasExposed = this.status.is === "exposed";
    const hasCause = wasExposed || (isLive && (before || (await this.store.clearDoubt(_id))));
    if (!channel || !hasCause) return;
    const info = await this.gateway.call("conversations.info", "progress", { channel }).catch(onlyRefusal);
    let closed: string | undefined;
    if (typeof info !== "string") {
      if (name) closed = exposureOf(info.channel);
      if (info.channel?.is_archived) closed ??= "is_archived";
      if (info.channel?.is_member === false) closed ??= "not_in_channel";
    } else if (info === "channel_not_found") closed = info;
    else if (wasExposed) closed = before;
    await this.update({ closed, ...(wasExposed && !closed && { mended: mended + 1 }) });
  }
}

/** Those who asked for the run, and those who decided. */
function keepersOf(state: RunState): string[] {
  const keepers = new Set(askersOf(state).users);
  for (const request of state.requests.values()) {
    if (request.kind !== "approval") continue;
    for (const { by } of request.votes) keepers.add(by.id);
    if (request.outcome?.by && request.outcome.kind !== "withdrawn") keepers.add(request.outcome.by.id);
  }
  return [...keepers];
}
