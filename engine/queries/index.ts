// How code outside the engine reads the engine's collections: by name, never through a model.
import type { Config } from "../config.js";
import { type Actor, keysHeldBy } from "../rules/people.js";
import { runOfCommit } from "../store/commit-ids.js";
import type { Database } from "../store/database.js";
import type { Invocation } from "../store/invocation.js";
import type { RequestRecord, RunRecord } from "../store/records.js";
import { healthOfClaims } from "../workers/records.js";
import { invocationsOf } from "./audit.js";
import { metricsOf } from "./metrics.js";
import { conversationOf, listRuns } from "./runs.js";
import { setAsideRun } from "./set-aside.js";
import { foldTotals } from "./totals.js";
import { RunsByUrgency } from "./urgency.js";
import { workQueueOf } from "./work-queue.js";

export class Queries {
  readonly listRuns;
  readonly conversation;
  readonly workQueue;
  readonly metrics;
  readonly setAside;
  readonly foldTotals;
  readonly healthOfClaims;

  constructor(
    private readonly database: Database,
    config: Config,
    private readonly projected: () => Promise<void>,
  ) {
    this.listRuns = listRuns.bind(null, database);
    this.conversation = conversationOf.bind(null, database);
    this.workQueue = workQueueOf.bind(null, database);
    this.metrics = metricsOf.bind(null, database);
    this.setAside = setAsideRun.bind(null, database);
    this.foldTotals = foldTotals.bind(null, database);
    this.healthOfClaims = healthOfClaims.bind(null, database, config);
  }

  runsByUrgency(startedBy: number): RunsByUrgency {
    return new RunsByUrgency(this.database, startedBy);
  }

  /** Every allowed and denied call of a run that `readRun` gave, in order. */
  invocations(run: string): Promise<Invocation[]> {
    return this.projected().then(() => invocationsOf(this.database, run));
  }

  /** The open requests that may wait for the viewer, oldest first. */
  awaiting(viewer: Actor): AsyncIterable<Pick<RequestRecord, "run" | "request">> {
    const filter = { awaited: { $in: keysHeldBy(viewer) } };
    return this.database.requests.find(filter, { run: 1, request: 1 }).sort({ openedAt: 1 }).lean().cursor();
  }

  /** Those of these runs that are not deleted, with no check of access. */
  summaries(ids: string[]): Promise<RunRecord[]> {
    return this.database.runs
      .find({ _id: { $in: ids }, isDeleted: null })
      .lean<RunRecord[]>()
      .exec();
  }

  /** The unfinished run that holds this lock. */
  async holderOf(lock: string): Promise<string | undefined> {
    const commit = await this.database.commits.findOne({ lock }, { _id: 1 }).lean();
    return commit ? runOfCommit(commit._id) : undefined;
  }

  /** The finished runs that retention may delete, oldest first. */
  async oldestFinished(limit: number): Promise<{ _id: string; finishedAt: number }[]> {
    const { requests, runs } = this.database;
    // Deleting a run with an open recovery would withdraw the question whether its write happened.
    const inDoubt = await requests.distinct("run", { kind: "recovery" });
    return runs
      .find({ _id: { $nin: inDoubt }, isDeleted: null, finishedAt: { $gte: 0 } }, { finishedAt: 1 })
      .sort({ finishedAt: 1 })
      .limit(limit)
      .lean<{ _id: string; finishedAt: number }[]>();
  }
}
