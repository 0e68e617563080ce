// Lets a process look for work less often while nobody writes to the database. Every look still goes by what
// is stored, and without the change stream they all keep their full pace.
import type { Connection } from "mongoose";
import { Background } from "../async/background.js";
import { type Clock, systemClock } from "../async/clock.js";

/** After a write the stream stays closed for this long, so that a busy database sends no flood of events. */
const REOPEN_MS = 1000;

/** A write that sets `seenAt` only says that all is as it was, and Agenda's jobs only repeat what is stored. */
const news = [
  {
    $match: {
      "ns.coll": { $ne: "jobs" },
      "updateDescription.updatedFields.seenAt": { $exists: false },
      $nor: [{ operationType: "replace", "fullDocument.seenAt": { $exists: true } }],
    },
  },
  { $project: { _id: 1 } },
];

export class Quiet {
  /** A new one for each stretch without a write, and none between them. */
  private stretch: symbol | undefined;
  private readonly background = new Background(systemClock, () => {});

  constructor(private readonly connection: Connection) {}

  start(): void {
    this.background.start("listen", async () => {
      await this.untilWrite();
      await this.background.sleep(REOPEN_MS);
      this.start();
    });
  }

  stop(): Promise<void> {
    return this.background.stop();
  }

  /**
   * Gives the question that a loop asks in each round: is a look due? It is after any write. While there is
   * none, the gaps double up to `longest`, which leaves time for grace periods and for second tries.
   */
  pace(longest: number, clock: Clock = systemClock): () => boolean {
    let [stretch, since, lookedAt] = [this.stretch, -Infinity, -Infinity];
    return () => {
      const now = clock.now();
      if (!stretch || stretch !== this.stretch) [stretch, since] = [this.stretch, now];
      else if (Math.abs(now - lookedAt) < Math.min(longest, lookedAt - since)) return false;
      lookedAt = now;
      return true;
    };
  }

  private async untilWrite(): Promise<void> {
    const { signal } = this.background;
    const database = this.connection.getClient().db(this.connection.name);
    const writes = database.watch(news, { batchSize: 1, maxAwaitTimeMS: 10_000 });
    const close = (): void => void writes.close().catch(() => {});
    signal.addEventListener("abort", close);
    // Its first token says that the stream is open.
    writes.once("resumeTokenChanged", () => (this.stretch = Symbol()));
    try {
      await writes.next();
    } finally {
      this.stretch = undefined;
      signal.removeEventListener("abort", close);
      close();
    }
  }
}
