// Reads of many runs' logs that are asked for together go out as one query, at a tenth of the cost.
import type { mongo } from "mongoose";
import type { Commit, Event } from "../rules/events.js";
import { parseJson } from "../workflow/json-text.js";
import { commitId, positionOfCommit, runOfCommit } from "./commit-ids.js";
import { ofRun } from "./database.js";
import type { CommitRecord } from "./records.js";

const READS_PER_QUERY = 100;

interface Read {
  run: string;
  after: number;
  resolve: (commits: Commit[] | undefined) => void;
  reject: (error: unknown) => void;
}

export class GroupReads {
  private waiting: Read[] = [];

  constructor(private readonly commits: mongo.Collection<CommitRecord>) {}

  read(run: string, after: number): Promise<Commit[] | undefined> {
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ run, after, resolve, reject }) === 1) setImmediate(() => this.send());
    });
  }

  private send(): void {
    while (this.waiting.length) {
      const reads = this.waiting.splice(0, READS_PER_QUERY);
      this.query(reads).catch((error: unknown) => reads.forEach(({ reject }) => reject(error)));
    }
  }

  private async query(reads: Read[]): Promise<void> {
    const ranges = reads.map(({ run, after }) => ({ _id: { ...ofRun(run), $gt: commitId(run, after) } }));
    const byRun = new Map(reads.map(({ run }) => [run, new Map<number, CommitRecord>()]));
    for (const record of await this.commits.find({ $or: ranges }, { batchSize: 10_000 }).toArray()) {
      byRun.get(runOfCommit(record._id))?.set(positionOfCommit(record._id), record);
    }
    for (const { run, after, resolve } of reads) resolve(commitsAfter(after, byRun.get(run)));
  }
}

function commitsAfter(after: number, records: Map<number, CommitRecord> | undefined): Commit[] | undefined {
  const commits: Commit[] = [];
  for (let position = after + 1; ; position++) {
    const record = records?.get(position);
    if (!record) return commits;
    if (record.events === "") return undefined;
    commits.push({
      position,
      at: record.at,
      command: record.command,
      events: parseJson(record.events) as Event[],
    });
  }
}
