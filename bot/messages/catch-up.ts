import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "mongoose";
import { backoff } from "../../engine/async/backoff.js";
import { modelOf } from "../../engine/store/database.js";
import { explain, refusalOf } from "../errors.js";
import type { Services } from "../interaction.js";
import { MEMORY } from "./hearing.js";

/** One kind of place in which messages may have been missed. */
export interface Source<Place> {
  /** The id of the record of how far it has been heard. */
  mark: string;
  /** The most urgent first, in pages, and then undefined. */
  list(beganAt: number): { next(): Promise<Place[] | undefined> };
  read(place: Place, since: number, signal: AbortSignal): Promise<void>;
}

/** Every message written before `upTo` has been heard. */
interface ListeningRecord {
  _id: string;
  upTo: number;
}

/** One reading of all places. It outlasts a failure, since thousands of them take hours. */
interface Pass<Place> {
  beganAt: number;
  since: number;
  unread: Set<Place>;
  later: ReturnType<Source<Place>["list"]>;
}

const MARK_EVERY = 30_000;
const RETRY_AFTER = 1000;
/** For clocks that differ, and for events that were still on their way at the last mark. */
const MARGIN = 60_000;

/** Slack gives up on an event after some minutes, so what was written while nobody listened is read from its history. */
export class CatchUp<Place> {
  readonly #services: Services;
  readonly #source: Source<Place>;
  readonly #marks: Model<ListeningRecord>;
  readonly #stopping = new AbortController();
  #alarm = new AbortController();
  #isBehind = true;
  #upTo?: number;
  #pass?: Pass<Place>;

  constructor(services: Services, source: Source<Place>) {
    this.#services = services;
    this.#source = source;
    const { connection } = services.engine.database;
    this.#marks = connection.models.listening ?? modelOf(connection, "listening");
  }

  /** Resolves after `stop`. */
  async run(isListening: () => boolean): Promise<void> {
    for (let failures = 0; !this.#stopping.signal.aborted;) {
      this.#alarm = new AbortController();
      try {
        if (isListening()) await this.#advance();
        failures = 0;
      } catch (error) {
        if (failures++ === 0 && !this.#stopping.signal.aborted)
          this.#services.log.warn({ reason: explain(error) }, "Missed messages cannot be read yet");
      }
      const pause = this.#isBehind || failures > 0 ? backoff(failures, RETRY_AFTER, MARK_EVERY) : MARK_EVERY;
      await sleep(pause, undefined, { signal: this.#alarm.signal }).catch(() => {});
    }
  }

  /** Messages may have been missed just now. */
  request(): void {
    this.#isBehind = true;
    this.#alarm.abort();
  }

  stop(): void {
    this.#stopping.abort();
    this.#alarm.abort();
  }

  async #advance(): Promise<void> {
    if (this.#isBehind) await this.#beginPass();
    const upTo = this.#pass?.beganAt ?? Date.now();
    if (this.#pass) await this.#readOn(this.#pass);
    if (this.#isBehind) return;
    this.#pass = undefined;
    this.#upTo = upTo;
    await this.#marks.updateOne({ _id: this.#source.mark }, { $max: { upTo } }, { upsert: true });
  }

  async #beginPass(): Promise<void> {
    const beganAt = Date.now();
    this.#isBehind = false;
    try {
      // Other processes move the shared mark on, whatever this one failed to store.
      this.#upTo ??= (await this.#marks.findById(this.#source.mark).lean())?.upTo ?? beganAt;
      const since = Math.max(this.#upTo - MARGIN, beganAt - MEMORY);
      this.#pass = { beganAt, since, unread: new Set(), later: this.#source.list(beganAt) };
    } catch (error) {
      this.#isBehind = true;
      throw error;
    }
  }

  /** Gives way when more may have been missed, so that the most urgent places come first again. */
  async #readOn(pass: Pass<Place>): Promise<void> {
    for (let page: Place[] | undefined = []; page; page = await pass.later.next()) {
      for (const place of page) pass.unread.add(place);
      await this.#readUnread(pass);
      if (this.#isBehind) return;
    }
  }

  async #readUnread(pass: Pass<Place>): Promise<void> {
    for (const place of pass.unread) {
      if (this.#isBehind) return;
      try {
        await this.#source.read(place, pass.since, this.#stopping.signal);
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
