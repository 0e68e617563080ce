// The owner of `slack_venues`. The holder of the lease writes a run's record; any process stores what Slack's events report.
import type { Connection, Model, QueryFilter } from "mongoose";
import { collectionOf, ifPresent, modelOf } from "../../../engine/store/database.js";
import { updateOf } from "../update.js";
import { AT_ONCE, type ChannelRecord, type Exposure, exposures } from "./status.js";

const own = { name: { $exists: true } };
const ownUnarchived = { ...own, isArchived: { $ne: true } };
const exposed = { closed: { $in: exposures } };

export class ChannelStore {
  private readonly model: Model<ChannelRecord>;

  constructor(connection: Connection) {
    this.model = modelOf(connection, "slack_venues", [
      [{ channel: 1, name: 1 }],
      [{ name: 1 }, ifPresent("name")],
      [{ checkAt: 1 }, ifPresent("checkAt")],
      [{ people: 1 }, ifPresent("people")],
      [{ isLive: 1 }, ifPresent("isLive")],
    ]);
  }

  /** Its `channel` is where the run's thread is today, which may not be the id that the run started under. */
  async load(run: string): Promise<ChannelRecord> {
    return (await this.model.findById(run).lean()) ?? { _id: run };
  }

  async update(run: string, changes: Partial<ChannelRecord>): Promise<void> {
    await this.model.updateOne({ _id: run }, updateOf(changes), { upsert: true });
  }

  async delete(run: string): Promise<void> {
    await this.model.deleteOne({ _id: run });
  }

  /** The run that this private channel was made for, if any. */
  async ownerOf(channel: string): Promise<{ run: string; isLive: boolean } | undefined> {
    const record = await this.model.findOne({ channel, ...own }).lean();
    return record ? { run: record._id, isLive: record.isLive ?? false } : undefined;
  }

  /** Whether another run has a channel of this name, or is trying for one. */
  async isNameShared({ _id, name }: ChannelRecord): Promise<boolean> {
    return (await this.model.exists({ name, _id: { $ne: _id } })) !== null;
  }

  async isExposed(channel: string): Promise<boolean> {
    return (await this.model.exists({ channel, ...exposed })) !== null;
  }

  async hasPrivateChannels(): Promise<boolean> {
    return (await this.model.exists(ownUnarchived)) !== null;
  }

  queuePlaces(runs: string[]): Promise<Pick<ChannelRecord, "_id" | "queued">[]> {
    return this.model.find({ _id: { $in: runs } }, "queued").lean();
  }

  /** Each different value of `people`. */
  async allPeople(): Promise<string[]> {
    const stages = [{ $match: { people: { $exists: true } } }, { $group: { _id: "$people" } }];
    return (await this.model.aggregate<{ _id: string }>(stages)).map(({ _id }) => _id);
  }

  /** Never puts off a check that an event has asked for in the meantime. */
  async checkBy(run: string, at: number): Promise<void> {
    await this.model.updateOne({ _id: run }, { $min: { checkAt: at } });
  }

  dueChecks(by: number, limit: number): Promise<ChannelRecord[]> {
    return this.model
      .find({ checkAt: { $lte: by } })
      .sort("checkAt")
      .limit(limit)
      .lean();
  }

  /** Leaves alone a check that an event has asked for since the record was read. */
  async putOffChecks(checks: { record: ChannelRecord; next: number }[]): Promise<void> {
    const writes = checks.map(({ record: { _id, checkAt }, next }) => ({
      updateOne: { filter: { _id, checkAt }, update: { $set: { checkAt: next, seenAt: new Date() } } },
    }));
    if (writes.length > 0) await collectionOf(this.model).bulkWrite(writes, { ordered: false });
  }

  async clearCheck(run: string, checkAt: number | undefined): Promise<void> {
    await this.model.updateOne({ _id: run, checkAt }, { $unset: { checkAt: "" } });
  }

  /** Resolves to whether there was a doubt. */
  async clearDoubt(run: string): Promise<boolean> {
    const result = await this.model.updateOne({ _id: run, isDoubted: true }, { $unset: { isDoubted: "" } });
    return result.matchedCount > 0;
  }

  rosterChanged(people: string, roster: string): Promise<void> {
    return this.checkAtOnce({ people, roster: { $ne: roster } });
  }

  rootDeleted(run: string): Promise<void> {
    return this.checkAtOnce({ _id: run, isLive: true });
  }

  /** Someone whom we invited needs no check. In a closed channel it may be the bot, coming back. */
  memberJoined(channel: string, user: string): Promise<void> {
    const wasClosed = { isLive: true, closed: { $exists: true } };
    return this.checkAtOnce({ channel, $or: [{ ...own, invited: { $ne: user } }, wasClosed] });
  }

  /** The channel was archived, deleted or left, or that or an exposure was undone. */
  statusChanged(channel: string): Promise<void> {
    return this.checkAtOnce({ channel, $or: [{ isLive: true }, exposed] }, { isDoubted: true });
  }

  /** Closes those of the channels that were made for a run, without waiting for Slack to confirm it. */
  markExposed(channels: string[], closed: Exposure): Promise<void> {
    const filter = { channel: { $in: channels }, ...ownUnarchived, closed: { $nin: exposures } };
    return this.checkAtOnce(filter, { closed });
  }

  async move(from: string, to: string): Promise<void> {
    await this.checkAtOnce({ channel: from, $or: [{ isLive: true }, own] }, { channel: to, isDoubted: true });
    await this.model.updateMany({ channel: from }, { $set: { channel: to } });
  }

  private async checkAtOnce(
    filter: QueryFilter<ChannelRecord>,
    changes?: Partial<ChannelRecord>,
  ): Promise<void> {
    await this.model.updateMany(filter, { $set: { ...changes, checkAt: AT_ONCE } });
  }
}
