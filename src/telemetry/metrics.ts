import { Counter, Gauge, Registry } from "prom-client";
import type { Engine } from "../../engine/engine.js";
import type { Metrics, WorkflowMetrics } from "../../engine/queries/metrics.js";
import { endings, liveStatuses } from "../../engine/rules/state.js";

type Counts = Partial<Record<string, number>>;

interface WorkflowSeries {
  name: string;
  help: string;
  /** With a `label`, `read` gives a count for each of its values. */
  label?: string;
  read(metrics: WorkflowMetrics): number | Counts;
}

// A series that appears only at its first event has no earlier sample, so `increase` would miss that event.
const zeros = (keys: readonly string[]): Counts => Object.fromEntries(keys.map((key) => [key, 0]));

const byWorkflow: WorkflowSeries[] = [
  {
    name: "runs_active",
    help: "Unfinished runs.",
    label: "status",
    read: (m) => ({ ...zeros(liveStatuses), ...m.active }),
  },
  { name: "runs_started_total", help: "Runs started.", read: (m) => m.started },
  {
    name: "runs_finished_total",
    help: "Runs finished.",
    label: "outcome",
    read: (m) => ({ ...zeros(endings), ...m.finished }),
  },
  { name: "runs_failed_total", help: "Runs that ended as failed.", read: (m) => m.finished.failed ?? 0 },
  {
    name: "task_failures_total",
    help: "Failed tasks of finished runs.",
    label: "kind",
    read: (m) => m.failures,
  },
  {
    name: "approval_decisions_total",
    help: "Decisions on approvals.",
    label: "decision",
    read: (m) => m.decisions,
  },
  {
    name: "lead_time_seconds_total",
    help: "Time from start to finish, summed over finished runs.",
    read: (m) => m.leadTime / 1000,
  },
  {
    name: "tokens_total",
    help: "Model tokens, estimates included.",
    label: "type",
    read: (m) => ({ input: m.inputTokens, output: m.outputTokens }),
  },
  { name: "cost_usd_total", help: "Model cost, estimates included.", read: (m) => m.cost },
];

const overall: [name: string, help: string, read: (metrics: Metrics) => number][] = [
  ["approvals_pending", "Approvals that wait for a decision.", (m) => m.approvals.pending],
  ["approvals_pending_over_24h", "Approvals that have waited more than a day.", (m) => m.approvals.overADay],
  [
    "approval_oldest_age_seconds",
    "How long the oldest approval has waited.",
    (m) => m.approvals.oldestAge / 1000,
  ],
  ["slack_backlog_runs", "Runs that Slack does not show up to date.", (m) => m.slackBacklog],
  ["timer_lateness_seconds", "How long the most overdue timer has been due.", (m) => m.timerLateness / 1000],
  ["runs_set_aside", "Runs whose logs cannot be read.", (m) => m.setAside.length],
  ["processes", "Serving processes.", (m) => m.processes.length],
  ["paused", "1 while tool calls that are not reads are held.", (m) => (m.pause ? 1 : 0)],
];

/** The figures come from the database, so every process gives the same ones and a restart resets none. */
export async function renderMetrics(engine: Engine): Promise<{ contentType: string; body: string }> {
  await engine.projected();
  const metrics = await engine.queries.metrics(Date.now());
  const registry = new Registry();
  for (const [name, help, read] of overall) {
    new Gauge({ name: `threadrun_${name}`, help, registers: [registry] }).set(read(metrics));
  }
  const named = new Gauge({
    name: "threadrun_run_set_aside",
    help: "1 for each of the first hundred runs whose logs cannot be read.",
    labelNames: ["run"],
    registers: [registry],
  });
  for (const { _id } of metrics.setAside.slice(0, 100)) named.labels(_id).set(1);
  for (const series of byWorkflow) register(registry, series, metrics.workflows);
  return { contentType: registry.contentType, body: await registry.metrics() };
}

function register(registry: Registry, series: WorkflowSeries, workflows: WorkflowMetrics[]): void {
  const { name, help, label } = series;
  const labelNames = label ? ["workflow", label] : ["workflow"];
  const options = { name: `threadrun_${name}`, help, labelNames, registers: [registry] };
  const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
  for (const metrics of workflows) {
    const value = series.read(metrics);
    if (typeof value === "number") metric.labels(metrics.workflow).inc(value);
    else for (const [key, count] of Object.entries(value)) metric.labels(metrics.workflow, key).inc(count);
  }
}
