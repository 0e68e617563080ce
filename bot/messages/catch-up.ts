import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, Model } from "mongoose";
import type { Logger } from "pino";
import { backoff } from "../../engine/async/backoff.js";
import { modelOf } from "../../engine/store/database.js";
import { explain, refusalOf } from "../errors.js";
import { REMEMBERED_FOR } from "./intake.js";

/** One kind of place in which messages may have been missed. */
export interface MessageSource<Target> {
  /** The id of the record of how far it has been read. */
  mark: string;
  /** The most urgent first, in pages, and then undefined. */
  list(beganAt: number): { next(): Promise<Target[] | undefined> };
  read(place: Target, since: number, signal: AbortSignal): Promise<void>;
}

/** Every message written before `upTo` has been read. */
interface ReadMark {
  _id: string;
  upTo: number;
  seenAt: Date;
}

export const readMarksIn = (connection: Connection): Model<ReadMark> => modelOf(connection, "listening");

/** One reading of all places. It outlasts a failure, since thousands of them take hours. */
interface Pass<Target> {
  beganAt: number;
  since: number;
  unread: Set<Target>;
  later: ReturnType<MessageSource<Target>["list"]>;
}

const MARK_EVERY = 30_000;
const RETRY_AFTER = 1000;
/** For clocks that differ, and for events that were still on their way at the last mark. */
const MARGIN = 60_000;

/** Slack gives up on an event after some minutes, so what was written while nobody listened is read from its history. */
export class CatchUp<Target> {
  private readonly stopping = new AbortController();
  private pause = new AbortController();
  private isBehind = true;
  private upTo?: number;
  private pass?: Pass<Target>;

  constructor(
    private readonly source: MessageSource<Target>,
    private readonly marks: Model<ReadMark>,
    private readonly logger: Logger,
  ) {}

  /** Resolves after `stop`. */
  async run(isListening: () => boolean): Promise<void> {
    for (let failures = 0; !this.stopping.signal.aborted;) {
      this.pause = new AbortController();
      try {
        if (isListening()) await this.advance();
        failures = 0;
      } catch (error) {
        if (failures++ === 0 && !this.stopping.signal.aborted)
          this.logger.warn({ reason: explain(error) }, "Missed messages cannot be read yet");
      }
      const wait = this.isBehind || failures > 0 ? backoff(failures, RETRY_AFTER, MARK_EVERY) : MARK_EVERY;
      await sleep(wait, undefined, { signal: this.pause.signal }).catch(() => {});
    }
  }

  /** Messages may have been missed just now. */
  request(): void {
    this.isBehind = true;
    this.pause.abort();
  }

  stop(): void {
    this.stopping.abort();
    this.pause.abort();
  }

  private async advance(): Promise<void> {
    if (this.isBehind) await this.beginPass();
    const upTo = this.pass?.beganAt ?? Date.now();
    if (this.pass) await this.readOn(this.pass);
    if (this.isBehind) return;
    this.pass = undefined;
    this.upTo = upTo;
    const update = { $max: { upTo }, $set: { seenAt: new Date() } };
    await this.marks.updateOne({ _id: this.source.mark }, update, { upsert: true });
  }

  private async beginPass(): Promise<void> {
    const beganAt = Date.now();
    this.isBehind = false;
    try {
      // Other processes move the shared mark on, whatever this one failed to store.
      this.upTo ??= (await this.marks.findById(this.source.mark).lean())?.upTo ?? beganAt;
      const since = Math.max(this.upTo - MARGIN, beganAt - REMEMBERED_FOR);
      this.pass = { beganAt, since, unread: new Set(), later: this.source.list(beganAt) };
    } catch (error) {
      this.isBehind = true;
      throw error;
    }
  }

  /** Gives way when more may have been missed, so that the most urgent places come first again. */
  private async readOn(pass: Pass<Target>): Promise<void> {
    for (let page: Target[] | undefined = []; page; page = await pass.later.next()) {
      for (const place of page) pass.unread.add(place);
      await this.readUnread(pass);
      if (this.isBehind) return;
    }
  }

  private async readUnread(pass: Pass<Target>): Promise<void> {
    for (const place of pass.unread) {
      if (this.isBehind) return;
      try {
        await this.source.read(place, pass.since, this.stopping.signal);
      } catch (error) {
        // Slack may refuse one place for good, which must not keep the others unread.
        if (refusalOf(error) !== undefined && pass.unread.delete(place)) {
          for (const other of [...((await pass.later.next()) ?? []), place]) pass.unread.add(other);
        }
        throw error;
      }
      pass.unread.delete(place);
    }
  }
}
