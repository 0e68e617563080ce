// Follows what other processes do to the runs that have a server session in this one. A click may land
// anywhere, but only this process can send the call that follows, and only it can close the session.
import type { mongo } from "mongoose";
import type { ServerSessions } from "../ports.js";
import { collectionOf, type Database } from "../store/database.js";
import type { RunRecord } from "../store/records.js";

type Change = { documentKey: { _id: string } };

export class SessionWatch {
  private changes: mongo.ChangeStream<RunRecord, Change> | undefined;

  constructor(
    private readonly database: Database,
    private readonly sessions: ServerSessions,
    private readonly tick: (run: string) => Promise<void>,
  ) {}

  async sweep(hasOthers: boolean): Promise<void> {
    const runs = this.sessions.runs();
    if (runs.length && hasOthers) this.changes ??= this.listen();
    else await this.stop();
    if (!runs.length) return;
    const moved = await this.database.runs
      .find(
        { _id: { $in: runs }, $or: [{ finishedAt: { $exists: true } }, { hold: "server" }] },
        { finishedAt: 1 },
      )
      .lean();
    for (const { _id, finishedAt } of moved) {
      if (finishedAt === undefined) void this.tick(_id);
      else this.sessions.keep(_id, [], true);
    }
  }

  async stop(): Promise<void> {
    const { changes } = this;
    this.changes = undefined;
    await changes?.close();
  }

  /** This only saves the wait for the next sweep, which also starts it again after a failure. */
  private listen(): SessionWatch["changes"] {
    const pipeline = [{ $match: { "fullDocument.hold": "server" } }, { $project: { documentKey: 1 } }];
    const changes = collectionOf(this.database.runs).watch<RunRecord, Change>(pipeline, {
      maxAwaitTimeMS: 10_000,
    });
    changes.on("change", ({ documentKey: { _id } }) => {
      if (this.sessions.runs().includes(_id)) void this.tick(_id);
    });
    changes.on("error", () => {
      if (this.changes === changes) this.changes = undefined;
    });
    return changes;
  }
}
