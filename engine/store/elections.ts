// A primary that has just been elected answers majority reads from before its predecessor's last writes,
// until it has a write of its own confirmed. So a run that was acknowledged could seem not to exist.
import { collectionOf, type Database } from "./database.js";

export class Elections {
  private seen = 0;
  private outwaited = 0;

  constructor(private readonly database: Database) {
    database.connection.getClient().on("topologyDescriptionChanged", (change) => {
      const [before, after] = [change.previousDescription, change.newDescription];
      if (String(before.maxElectionId) !== String(after.maxElectionId)) this.seen++;
    });
  }

  /** What `read` gives on a primary that knows all acknowledged writes. Free of cost between elections. */
  async readFresh<Value>(read: () => Promise<Value>): Promise<Value> {
    for (;;) {
      const { outwaited } = this;
      const value = await read();
      const { seen } = this;
      if (seen === outwaited) return value;
      // A linearizable read ends only once the primary has had a write confirmed.
      const options = { readConcern: "linearizable", maxTimeMS: 10_000 } as const;
      await collectionOf(this.database.settings).findOne({ _id: "settings" }, options);
      this.outwaited = Math.max(this.outwaited, seen);
    }
  }
}
