// The claim protocol. A worker holds one task at a time.
import { randomBytes } from "node:crypto";
import type { Model } from "mongoose";
import type { Engine } from "../engine.js";
import { type Refusal, refuse, type Result, type WorkerReport } from "../rules/commands.js";
import { type Actor, isAdmin, isAmong } from "../rules/people.js";
import type { RequestOf, RunState } from "../rules/state.js";
import { inLowerCase } from "../rules/workers/reports.js";
import { createRedactor } from "../secrets.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import { type ClaimRecord, type WorkerRecord, workersIn } from "./records.js";
import type { Database } from "../store/database.js";
import { watchSilence } from "./silence.js";

export type Registration = Pick<WorkerRecord, "name" | "pool" | "capabilities" | "place">;

/** A worker that is calling, with the rights of its token. */
export interface Caller {
  ok: true;
  actor: Actor;
  worker: WorkerRecord;
}

/** A claim that the run's log confirms. The work may have ended since. */
export interface Held {
  id: string;
  state: RunState;
  work: RequestOf<"worker">;
}

/** More than the workers that race for the head of one queue; those that lose every race ask again. */
const CANDIDATES = 50;

const newId = (): string => randomBytes(8).toString("hex");

const noSuchWorker = refuse("not_found", "There is no such worker, or it is another user's. Register again.");

export class Workers {
  private readonly records: Model<WorkerRecord>;

  constructor(
    private readonly engine: Engine,
    private readonly database: Database,
  ) {
    this.records = workersIn(database);
  }

  /** See `watchSilence`. */
  watchSilence(): () => Promise<number | undefined> {
    return watchSilence(this.engine, this.database);
  }

  async register(actor: Actor, given: Registration): Promise<Caller | Refusal> {
    const { workerPools, secrets } = this.engine.config;
    const pools = Object.keys(workerPools);
    const pool = pools.find((name) => name === given.pool) ?? pools.find((name) => isSame(name, given.pool));
    if (pool === undefined) {
      const fix = suggestion(given.pool, pools, "Add it under workerPools in threadrun.yml.");
      return refuse("invalid", `There is no worker pool ${quoted(given.pool)}. ${fix}`);
    }
    const objection = this.objection(actor, pool);
    if (objection) return objection;
    const named = createRedactor(secrets).json(given);
    const worker = { ...named, pool, _id: newId(), user: actor.id, seenAt: new Date() };
    await this.records.create(worker);
    return { ok: true, actor, worker };
  }

  /** Every call begins here. It counts as a heartbeat only while the user is in the pool. */
  async hear(actor: Actor, _id: string): Promise<Caller | Refusal> {
    const own = { _id, user: actor.id };
    const pools = Object.keys(this.engine.config.workerPools).filter((pool) => !this.objection(actor, pool));
    const worker = await this.records
      .findOneAndUpdate({ ...own, pool: { $in: pools } }, { $set: { seenAt: new Date() } })
      .lean();
    if (worker) return { ok: true, actor, worker };
    const barred = await this.records.findOne(own).lean();
    return (barred && this.objection(actor, barred.pool)) ?? noSuchWorker;
  }

  /** A task that it still holds goes stale, since nobody knows how far it got. */
  async signOff({ worker }: Caller): Promise<void> {
    await this.records.deleteOne({ _id: worker._id });
  }

  /** For an admin, or for the worker's own user. */
  async drain(actor: Actor, _id: string, isDraining: boolean): Promise<Caller | Refusal> {
    const worker = await this.records
      .findOneAndUpdate(
        { _id, ...(!isAdmin(actor) && { user: actor.id }) },
        { $set: { isDraining } },
        { returnDocument: "after" },
      )
      .lean();
    return worker
      ? { ok: true, actor, worker }
      : refuse("not_found", "That worker has signed off, or is another user's, which takes an admin.");
  }

  /** The most recently heard first: all for an admin, else the viewer's own. */
  list(viewer: Actor, limit: number): Promise<WorkerRecord[]> {
    return this.records
      .find(isAdmin(viewer) ? {} : { user: viewer.id })
      .sort({ seenAt: -1 })
      .limit(limit)
      .lean<WorkerRecord[]>()
      .exec();
  }

  async held({ claim }: Pick<WorkerRecord, "claim">): Promise<Held | undefined> {
    const state = claim && (await this.engine.read(claim.run));
    const work = claim && state?.requests.get(claim.request);
    const isHeld = claim && state && work?.kind === "worker" && work.claim?.id === claim.id;
    return isHeld ? { id: claim.id, state, work } : undefined;
  }

  /** The task that the worker still holds, else the oldest that it can do, unless it drains or changes are paused. */
  async claim(caller: Caller): Promise<Held | undefined> {
    const { _id, pool, capabilities, place = null, isDraining } = caller.worker;
    let previous = caller.worker.claim;
    const own = previous && (await this.take(caller, previous));
    if (own || isDraining || this.engine.isPaused) return own;
    await this.engine.projected();
    const queued = await this.database.requests
      .find({
        "worker.pool": pool,
        "worker.state": "queued",
        "worker.place": { $in: [null, place] },
        "worker.requires": { $not: { $elemMatch: { $nin: inLowerCase(capabilities) } } },
      })
      .sort({ openedAt: 1 })
      .limit(CANDIDATES)
      .lean();
    for (const { run, request } of queued) {
      const claim = { id: `${_id}.${newId()}`, run, request };
      // Fails when another call of the same worker is claiming; the next call returns what that one got.
      if (!(await this.replaceClaim(_id, previous, claim))) return undefined;
      previous = claim;
      const held = await this.take(caller, claim);
      if (held) return held;
    }
    if (previous) await this.replaceClaim(_id, previous, undefined);
    return undefined;
  }

  /** A report that comes again under the same `key` is taken once. */
  async report(
    { actor, worker }: Caller,
    report: WorkerReport,
    key?: string,
  ): Promise<{ ok: true; held?: Held } | Refusal> {
    const { claim } = worker;
    if (claim?.id !== report.claim)
      return refuse(
        "conflict",
        "This worker does not hold that claim. Stop the work, and claim another task.",
      );
    const isFinal = ["complete", "fail", "release"].includes(report.type);
    const id = isFinal || key ? `${claim.id}/${report.type}/${isFinal ? "" : key}` : undefined;
    const result = await this.send(actor, claim, report, id);
    if (result.ok) return { ok: true, held: await this.held(worker) };
    return result.code === "not_found"
      ? refuse("closed", "This task's run has been deleted. Stop the work, and claim another task.")
      : result;
  }

  private send(
    actor: Actor,
    { run, request }: ClaimRecord,
    report: WorkerReport,
    id?: string,
  ): Promise<Result> {
    return this.engine.act(run, actor, { type: "work", request, report }, id);
  }

  private objection(actor: Actor, pool: string): Refusal | undefined {
    const people = this.engine.config.workerPools[pool];
    if (people && isAmong(actor, people)) return undefined;
    return refuse(
      "forbidden",
      `This token acts as ${actor.name}, who is not in the pool ${quoted(pool)}. An admin can add them under workerPools in threadrun.yml.`,
    );
  }

  private async replaceClaim(_id: string, previous?: ClaimRecord, claim?: ClaimRecord): Promise<boolean> {
    const { matchedCount } = await this.records.updateOne(
      { _id, "claim.id": previous?.id ?? null },
      claim ? { $set: { claim } } : { $unset: { claim: 1 } },
    );
    return matchedCount > 0;
  }

  /** Under its identity the claim is made once, so asking again only finds out what became of it. */
  private async take({ actor, worker }: Caller, claim: ClaimRecord): Promise<Held | undefined> {
    const { name, capabilities, place } = worker;
    const report = { type: "claim", claim: claim.id, worker: name, capabilities, place } as const;
    const result = await this.send(actor, claim, report, claim.id);
    const held = result.ok ? await this.held({ claim }) : undefined;
    return held?.work.outcome ? undefined : held;
  }
}

const isSame = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();
