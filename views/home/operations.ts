import type { KnownBlock } from "@slack/types";
import type { Metrics, WorkflowMetrics } from "../../engine/queries/metrics.js";
import { runButton } from "../actions.js";
import { dotted, elapsed, inWords, lines, number, type Row, table } from "../layout.js";
import {
  code,
  confirmation,
  context,
  count,
  date,
  dollars,
  header,
  inline,
  mention,
  section,
  unstyled,
} from "../text.js";

type Counts = Partial<Record<string, number>>;

const MOST_WORKFLOWS = 24;
const MOST_PROCESSES = 19;
const MOST_SET_ASIDE = 5;

const sum = (counts: Counts): number => Object.values(counts).reduce<number>((all, one = 0) => all + one, 0);

/** At most 26 blocks. */
export function operationsBlocks(metrics: Metrics): KnownBlock[] {
  return [
    header("Operations"),
    pauseBlock(metrics),
    ...setAsideBlocks(metrics),
    ...healthBlocks(metrics),
    header("Runs by workflow"),
    ...workflowBlocks(metrics),
    ...processBlocks(metrics),
  ];
}

function pauseBlock({ pause }: Metrics): KnownBlock {
  if (!pause) return section("🟢 *Not paused.* `threadrun pause` stops all writes.");
  return section(
    lines(
      `⏸️ *Paused* by ${mention(pause.by)}, ${date(pause.at)}${pause.reason ? `: ${unstyled(pause.reason, 500)}` : "."}`,
      "Tool calls that are not reads are held until `threadrun unpause`.",
    ),
  );
}

function setAsideBlocks({ setAside }: Metrics): KnownBlock[] {
  if (setAside.length === 0) return [];
  const confirm = confirmation(
    "Delete this run?",
    "Its log, files and messages are removed for good, and its locks are freed.",
    "Delete",
  );
  const advice =
    "The log of such a run cannot be read, and it keeps any lock. Restore it from a backup and restart a server, or delete it.";
  return [
    section(`🚧 *${count(setAside.length, "run")} set aside.* ${advice}`),
    ...setAside.slice(0, MOST_SET_ASIDE).map(({ _id: run, workflow }) => ({
      ...section(dotted(code(run), workflow && inline(workflow, 80))),
      accessory: runButton("delete", { run }, { style: "danger", confirm }),
    })),
  ];
}

function healthBlocks({ approvals, slackBacklog, timerLateness, workflows }: Metrics): KnownBlock[] {
  const ages = ` (${number(approvals.overADay)} over 24 h, oldest ${elapsed(approvals.oldestAge)})`;
  const pending = number(approvals.pending) + (approvals.pending > 0 ? ages : "");
  return table([
    ["*Pending approvals*", pending],
    ["*Decisions*", breakdown(workflows.map(({ decisions }) => decisions))],
    ["*Task failures*", breakdown(workflows.map(({ failures }) => failures))],
    ["*Slack backlog*", slackBacklog === 0 ? "Up to date" : `${count(slackBacklog, "run")} behind`],
    ["*Timer lateness*", timerLateness < 1000 ? "On time" : elapsed(timerLateness)],
  ]);
}

function breakdown(counts: Counts[]): string {
  const totals = new Map<string, number>();
  for (const [name, amount = 0] of counts.flatMap((some) => Object.entries(some)))
    totals.set(name, (totals.get(name) ?? 0) + amount);
  return dotted(...[...totals].map(([name, amount]) => `${inWords(name)}: ${number(amount)}`)) || "None";
}

function workflowBlocks({ workflows }: Metrics): KnownBlock[] {
  if (workflows.length === 0) return [section("No run has been started yet. Test runs are not counted.")];
  const busiest = workflows.toSorted((one, other) => other.started - one.started).slice(0, MOST_WORKFLOWS);
  const rest = workflows.length - busiest.length;
  const more = rest > 0 && `${number(rest)} more are in \`/metrics\`.`;
  return [...table(busiest.map(workflowRow)), context("Since the first run, without test runs.", more)];
}

function workflowRow(metrics: WorkflowMetrics): Row {
  const finished = sum(metrics.finished);
  const tokens = metrics.inputTokens + metrics.outputTokens;
  return [
    lines(
      `*${inline(metrics.workflow, 80)}*`,
      // A model without a price costs 0 here, which does not make it free.
      dotted(tokens > 0 && count(tokens, "token"), metrics.cost > 0 && dollars(metrics.cost)),
    ),
    lines(
      `${number(metrics.started)} started · ${number(sum(metrics.active))} active`,
      finished > 0 && `${number(finished)} finished · ${number(metrics.finished.failed ?? 0)} failed`,
      finished > 0 && `Mean lead time ${elapsed(metrics.leadTime / finished)}`,
    ),
  ];
}

function processBlocks({ processes }: Metrics): KnownBlock[] {
  const rows = processes
    .slice(0, MOST_PROCESSES)
    .map((process): Row => [
      code(process._id),
      dotted(
        `${count(process.workingRuns, "run")} at work`,
        process.isPaused && "Paused",
        `seen ${date(process.seenAt.getTime(), "{time_secs}")}`,
      ),
    ]);
  return [header(`Processes (${processes.length})`), ...table(rows)];
}
