import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "mongoose";
import { modelOf } from "../../engine/store/database.js";
import { refusalOf } from "../delivery/line.js";
import { pagesOf } from "../directory/reading.js";
import { codeOf, explain } from "../errors.js";
import type { Services } from "../interaction.js";
import { type Hearing, MEMORY } from "./hearing.js";
import { RunsByUrgency } from "./urgency.js";

/** Every reply written before `upTo` has been heard. */
interface ListeningRecord {
  _id: "listening";
  upTo: number;
}

/** One reading of all threads. It outlasts a failure, since thousands of them take hours. */
interface Pass {
  beganAt: number;
  since: number;
  unread: Set<string>;
  later: RunsByUrgency;
  threadsRead: number;
}

const MARK_EVERY = 30_000;
const RETRY_AFTER = 1000;
/** For clocks that differ, and for events that were still on their way at the last mark. */
const MARGIN = 60_000;
/** After the first threads, a pace that leaves delivery more than half of the 50 reads a minute. */
const UNPACED_THREADS = 20;
const PAUSE_BETWEEN_THREADS = 3000;

const goneCodes = ["thread_not_found", "channel_not_found", "not_in_channel"];

/** Slack gives up on an event after some minutes, so replies written while nobody listened are read from the threads. */
export class CatchUp {
  readonly #services: Services;
  readonly #hearing: Hearing;
  readonly #marks: Model<ListeningRecord>;
  readonly #stopping = new AbortController();
  #alarm = new AbortController();
  #isBehind = true;
  #upTo?: number;
  #pass?: Pass;

  constructor(services: Services, hearing: Hearing) {
    this.#services = services;
    this.#hearing = hearing;
    this.#marks = modelOf(services.engine.database.connection, "listening");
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
          this.#services.log.warn({ reason: explain(error) }, "Missed replies cannot be read yet");
      }
      const pause =
        this.#isBehind || failures > 0 ? Math.min(RETRY_AFTER * 2 ** failures, MARK_EVERY) : MARK_EVERY;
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
    await this.#marks.updateOne({ _id: "listening" }, { $max: { upTo } }, { upsert: true });
  }

  async #beginPass(): Promise<void> {
    const beganAt = Date.now();
    this.#isBehind = false;
    try {
      // Other processes move the shared mark on, whatever this one failed to store.
      this.#upTo ??= (await this.#marks.findById("listening").lean())?.upTo ?? beganAt;
      const since = Math.max(this.#upTo - MARGIN, beganAt - MEMORY);
      const later = new RunsByUrgency(this.#services.engine.database, beganAt);
      this.#pass = { beganAt, since, unread: new Set(), later, threadsRead: 0 };
    } catch (error) {
      this.#isBehind = true;
      throw error;
    }
  }

  /** Gives way when more may have been missed, so that the most urgent threads come first again. */
  async #readOn(pass: Pass): Promise<void> {
    for (let page: string[] | undefined = []; page; page = await pass.later.next()) {
      for (const run of page) pass.unread.add(run);
      await this.#readUnread(pass);
      if (this.#isBehind) return;
    }
  }

  async #readUnread(pass: Pass): Promise<void> {
    const { signal } = this.#stopping;
    for (const run of pass.unread) {
      if (this.#isBehind) return;
      try {
        for (const { channel, ts } of await this.#services.delivery.threadsOf(run)) {
          await sleep(pass.threadsRead++ < UNPACED_THREADS ? 0 : PAUSE_BETWEEN_THREADS, undefined, {
            signal,
          });
          await this.#readThread(channel, ts, (pass.since / 1000).toFixed(6)).catch((error: unknown) => {
            if (!goneCodes.includes(codeOf(error) ?? "")) throw error;
          });
        }
      } catch (error) {
        // Slack may refuse one thread for good, which must not keep the others unread.
        if (refusalOf(error) !== undefined && pass.unread.delete(run)) {
          for (const other of [...((await pass.later.next()) ?? []), run]) pass.unread.add(other);
        }
        throw error;
      }
      pass.unread.delete(run);
    }
  }

  async #readThread(channel: string, ts: string, oldest: string): Promise<void> {
    const { conversations } = this.#services.slack.client;
    for await (const page of pagesOf((cursor) =>
      conversations.replies({ channel, ts, oldest, cursor, limit: 200 }),
    )) {
      for (const message of page.messages ?? []) await this.#hearing.hear({ ...message, channel });
    }
  }
}
