import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "mongoose";
import { liveStatuses } from "../../engine/rules/state.js";
import { modelOf } from "../../engine/store/database.js";
import type { RunRecord } from "../../engine/store/records.js";
import { pagesOf } from "../directory/reading.js";
import { codeOf, explain } from "../errors.js";
import type { Services } from "../interaction.js";
import { type Hearing, MEMORY } from "./hearing.js";

/** Every reply written before `upTo` has been heard. */
interface ListeningRecord {
  _id: "listening";
  upTo: number;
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
        this.#isBehind = true;
        if (failures++ === 0 && !this.#stopping.signal.aborted)
          this.#services.log.warn({ reason: explain(error) }, "Missed replies cannot be read yet");
      }
      const pause = this.#isBehind ? Math.min(RETRY_AFTER * 2 ** failures, MARK_EVERY) : MARK_EVERY;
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
    const began = Date.now();
    if (this.#isBehind) {
      this.#isBehind = false;
      // Other processes move the shared mark on, whatever this one failed to store.
      this.#upTo ??= (await this.#marks.findById("listening").lean())?.upTo ?? began;
      await this.#readThreads(Math.max(this.#upTo - MARGIN, began - MEMORY));
    }
    if (this.#isBehind) return;
    this.#upTo = began;
    await this.#marks.updateOne({ _id: "listening" }, { $max: { upTo: began } }, { upsert: true });
  }

  async #readThreads(since: number): Promise<void> {
    const { engine, delivery } = this.#services;
    const { signal } = this.#stopping;
    const runs = await engine.database.runs
      .find({ status: { $in: liveStatuses } }, "status updatedAt")
      .lean();
    const isAsking = (run: RunRecord): number => Number(run.status === "needs_input");
    runs.sort((one, other) => isAsking(other) - isAsking(one) || other.updatedAt - one.updatedAt);
    let read = 0;
    for (const run of runs) {
      for (const { channel, ts } of await delivery.threadsOf(run._id)) {
        await sleep(read++ < UNPACED_THREADS ? 0 : PAUSE_BETWEEN_THREADS, undefined, { signal });
        await this.#readThread(channel, ts, (since / 1000).toFixed(6)).catch((error: unknown) => {
          if (!goneCodes.includes(codeOf(error) ?? "")) throw error;
        });
      }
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
