import { DESIGN_WORKFLOW } from "../design/workflow.js";
import type { RunStatus } from "../rules/state.js";
import type { Database } from "../store/database.js";
import type { ProcessRecord, RunRecord, SettingsRecord } from "../store/records.js";
import { liveRun } from "../store/listing.js";
import { readTotals, type WorkflowTotals } from "./totals.js";

export interface WorkflowMetrics extends WorkflowTotals {
  started: number;
  /** Unfinished runs, whatever they wait for. */
  active: Partial<Record<RunStatus, number>>;
}

/** Of the whole installation, without test runs and design sessions. Durations are in ms. */
export interface Metrics {
  workflows: WorkflowMetrics[];
  approvals: { pending: number; overADay: number; oldestAge: number };
  /** Runs that Slack does not show up to date. */
  slackBacklog: number;
  /** How long the most overdue timer has been due. */
  timerLateness: number;
  /** Runs whose logs cannot be read. */
  setAside: { _id: string; workflow?: string }[];
  processes: ProcessRecord[];
  pause: SettingsRecord["pause"];
}

const DAY = 24 * 3_600_000;

export async function metricsOf(database: Database, now: number): Promise<Metrics> {
  const approvals = { kind: "approval", isTest: false } as const;
  const { runs, requests } = database;
  const [workflows, pending, overADay, oldest, slackBacklog, overdue, setAside, processes, settings] =
    await Promise.all([
      workflowMetrics(database),
      requests.countDocuments(approvals),
      requests.countDocuments({ ...approvals, openedAt: { $lt: now - DAY } }),
      requests.findOne(approvals).sort({ openedAt: 1 }).lean(),
      runs.countDocuments({ isDirty: true }),
      runs
        .findOne({ wakeAt: { $lt: now } })
        .sort({ wakeAt: 1 })
        .lean(),
      runs.find({ unreadable: { $exists: true } }, { workflow: 1 }).lean(),
      database.processes.find().sort({ _id: 1 }).lean<ProcessRecord[]>(),
      database.settings.findById("settings").lean(),
    ]);
  return {
    workflows,
    approvals: { pending, overADay, oldestAge: Math.max(0, now - (oldest?.openedAt ?? now)) },
    slackBacklog,
    timerLateness: now - (overdue?.wakeAt ?? now),
    setAside,
    processes,
    pause: settings?.pause,
  };
}

async function workflowMetrics(database: Database): Promise<WorkflowMetrics[]> {
  // The unfinished are read first: one that finishes in between is then seen twice, which can be mended, and never missed.
  const unfinished = await database.runs.collection
    .find<Pick<RunRecord, "_id" | "workflow" | "status" | "usage">>(
      { facets: liveRun, isTest: false, workflow: { $ne: DESIGN_WORKFLOW } },
      { projection: { workflow: 1, status: 1, usage: 1 } },
    )
    .toArray();
  const live = new Map(unfinished.map((run) => [run._id, run]));
  const totals = await readTotals(database, (run) => live.delete(run));
  const active = new Map<string, WorkflowMetrics["active"]>();
  for (const { workflow, status, usage } of live.values()) {
    totals.addUsage(workflow, usage);
    const counts = active.get(workflow) ?? {};
    active.set(workflow, { ...counts, [status]: (counts[status] ?? 0) + 1 });
  }
  return totals.workflows.map((counted) => {
    const counts = active.get(counted.workflow) ?? {};
    return {
      ...counted,
      active: counts,
      started: [counts, counted.finished].flatMap(Object.values).reduce((a, b) => a + b, 0),
    };
  });
}
