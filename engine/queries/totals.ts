// The counters behind the metrics. Older history is folded into one document, so reading them stays cheap.
import type { Collection } from "mongoose";
import { totalUsage } from "../rules/lookup.js";
import type { Ending, FailureKind, RunState } from "../rules/state.js";
import type { Database } from "../store/database.js";
import type { DecisionRecord, RunRecord } from "../store/records.js";
import type { Tally } from "../store/listing.js";

export interface WorkflowTotals {
  workflow: string;
  finished: Partial<Record<Ending, number>>;
  failures: Partial<Record<FailureKind, number>>;
  decisions: Record<string, number>;
  /** In ms, summed over the finished runs. */
  leadTime: number;
  inputTokens: number;
  outputTokens: number;
  cost: number;
}

interface TotalsRecord {
  _id: "totals";
  /** All that happened before this time is counted in `workflows`. */
  through: number;
  workflows: WorkflowTotals[];
}

// Longer than clocks differ between processes, and than a commit waits for a failover.
const SETTLING_TIME = 10 * 60_000;

class Totals {
  private readonly byWorkflow: Map<string, WorkflowTotals>;

  constructor(workflows: WorkflowTotals[]) {
    this.byWorkflow = new Map(workflows.map((totals) => [totals.workflow, totals]));
  }

  get workflows(): WorkflowTotals[] {
    return [...this.byWorkflow.values()];
  }

  of(workflow: string): WorkflowTotals {
    const totals = this.byWorkflow.get(workflow) ?? {
      workflow,
      finished: {},
      failures: {},
      decisions: {},
      leadTime: 0,
      inputTokens: 0,
      outputTokens: 0,
      cost: 0,
    };
    this.byWorkflow.set(workflow, totals);
    return totals;
  }

  addUsage(workflow: string, usage: RunState["usage"]): void {
    const totals = this.of(workflow);
    const { inputTokens, outputTokens, cost } = totalUsage(usage);
    totals.inputTokens += inputTokens;
    totals.outputTokens += outputTokens;
    totals.cost += cost;
  }

  addFinished({ workflow, outcome, leadTime, usage, failures }: Tally): void {
    const totals = this.of(workflow);
    add(totals.finished, outcome, 1);
    for (const [kind, count] of Object.entries(failures)) add(totals.failures, kind, count);
    totals.leadTime += leadTime;
    this.addUsage(workflow, usage);
  }
}

/** The totals of finished runs and decisions. `onRun` hears of each run that was not folded in yet. */
export async function readTotals(database: Database, onRun: (run: string) => void): Promise<Totals> {
  return countOn(database, await storedTotals(database), Infinity, onRun);
}

/** Folds what has settled into the stored totals. Of several processes that do so at once, one wins. */
export async function foldTotals(database: Database, now: number): Promise<void> {
  const pending = await database.commits
    .findOne({ unprojected: { $exists: true } })
    .sort({ unprojected: 1 })
    .lean();
  const through = Math.min(now, pending?.at ?? now) - SETTLING_TIME;
  const stored = await storedTotals(database);
  if (through <= stored.through) return;
  const { workflows } = await countOn(database, stored, through);
  const totals = totalsIn(database);
  await totals.updateOne({ _id: "totals" }, { $setOnInsert: nothingFolded }, { upsert: true });
  await totals.updateOne({ _id: "totals", through: stored.through }, { $set: { through, workflows } });
}

const nothingFolded = { through: 0, workflows: [] };

const totalsIn = ({ connection }: Database): Collection<TotalsRecord> => connection.collection("totals");

async function storedTotals(database: Database): Promise<TotalsRecord> {
  return (await totalsIn(database).findOne({ _id: "totals" })) ?? { _id: "totals", ...nothingFolded };
}

async function countOn(
  database: Database,
  stored: TotalsRecord,
  until: number,
  onRun?: (run: string) => void,
): Promise<Totals> {
  const totals = new Totals(stored.workflows);
  const period = { $gte: stored.through, $lt: until };
  const finished = database.runs.collection.find<Pick<RunRecord, "_id" | "tally">>(
    { isDeleted: { $in: [null, true] }, finishedAt: period },
    { projection: { tally: 1 } },
  );
  for await (const { _id, tally } of finished) {
    if (tally) totals.addFinished(tally);
    onRun?.(_id);
  }
  const decisions = await database.audit.aggregate<{
    _id: Pick<DecisionRecord, "workflow" | "decision">;
    count: number;
  }>([
    { $match: { at: period, type: "decision", kind: "approval", isTest: false } },
    // A vote is a step towards a decision, which has a row of its own.
    { $match: { decision: { $ne: "voted" } } },
    { $group: { _id: { workflow: "$workflow", decision: "$decision" }, count: { $sum: 1 } } },
  ]);
  for (const { _id, count } of decisions) add(totals.of(_id.workflow).decisions, _id.decision, count);
  return totals;
}

function add(counts: Partial<Record<string, number>>, key: string, amount: number): void {
  counts[key] = (counts[key] ?? 0) + amount;
}
