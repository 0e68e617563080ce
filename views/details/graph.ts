// A workflow's tasks as Graphviz source.
import { itemCountsOf } from "../../engine/queries/items.js";
import { isWorkflowTask } from "../../engine/workflow/kinds/workflow.js";
import { splitTool } from "../../engine/workflow/tool-names.js";
import type { RunState, TaskStatus } from "../../engine/rules/state.js";
import type { Task, Workflow } from "../../engine/workflow/types.js";
import { paginate } from "../layout.js";
import { taskBadges } from "../status.js";
import { toolsWithin } from "../tasks.js";
import { escape, listOf, oneLine, truncate, visible } from "../text.js";

// Past these a picture is unreadable, and laying it out would hold up the process.
const MOST_TASKS = 120;
const MOST_EDGES = 400;
const MOST_TOOLS = 8;

const colours: Record<TaskStatus, { fill: string; line: string }> = {
  pending: { fill: "#ffffff", line: "#6b7280" },
  in_progress: { fill: "#dbeafe", line: "#1d4ed8" },
  completed: { fill: "#dcfce7", line: "#15803d" },
  failed: { fill: "#fee2e2", line: "#b91c1c" },
  skipped: { fill: "#e5e7eb", line: "#9ca3af" },
};

const tasksOf = (workflow: Workflow): Task[] => [...workflow.tasks, ...workflow.finally];

/** The tasks of each picture, in their order. */
export function graphPages(workflow: Workflow): Task[][] {
  const edgesOf = ({ needs, after }: Task): number => needs.length + after.length;
  return paginate(tasksOf(workflow), { items: MOST_TASKS, weight: MOST_EDGES }, edgesOf);
}

/** Without `run`, the workflow as it is written. A task on another page is named in place of its arrow. */
export function graphOf(
  workflow: Workflow,
  page = 0,
  run?: Pick<RunState, "tasks" | "innerWorkflows">,
): string {
  const numbers = new Map(tasksOf(workflow).map((task, index) => [task.id, index + 1]));
  const numberOf = (id: string): number => numbers.get(id) ?? 0;
  const pages = graphPages(workflow);
  const tasks = pages[Math.min(page, pages.length - 1)]!;
  const shown = new Set(tasks.map(({ id }) => id));
  const isFinally = ({ id }: Task): boolean => numberOf(id) > workflow.tasks.length;
  const nodes = tasks.map((task) => {
    const elsewhere = (["needs", "after"] as const).flatMap((relation) => {
      const others = task[relation].filter((id) => !shown.has(id)).map((id) => String(numberOf(id)));
      return others.length > 0 ? [`${relation} ${listOf(others, 4)}`] : [];
    });
    const kind = isFinally(task) ? "finally" : task.kind;
    const instance = run?.tasks.get(task.id);
    const items = instance && itemCountsOf(instance);
    const notes = [
      ...(isWorkflowTask(task) ? [`runs ${label(task.name)}`] : []),
      ...(items ? [`${items.completed} of ${items.total} items done`] : []),
      ...elsewhere,
      ...branches(toolsWithin(workflow, task, run?.innerWorkflows)),
    ];
    return node(numberOf(task.id), task, kind, notes, instance?.status);
  });
  const arrows = (from: string[], to: Task, style: string): string[] =>
    from.filter((id) => shown.has(id)).map((id) => `${numberOf(id)} -> ${numberOf(to.id)} [style=${style}]`);
  const edges = tasks.flatMap((task) => [
    ...arrows(task.needs, task, "solid"),
    ...arrows(task.after, task, "dashed"),
  ]);
  const { depth, breadth, last } = shapeOf(tasks.filter((task) => !isFinally(task)));
  const firstFinally = tasks.filter((task) => isFinally(task) && task.needs.length + task.after.length === 0);
  const range = `Tasks ${numberOf(tasks[0]!.id)} to ${numberOf(tasks.at(-1)!.id)} of ${numbers.size}`;
  return [
    "digraph {",
    // Slack scales a picture to the dialog's width, so the longer side goes downwards.
    `graph [rankdir=${breadth > Math.max(depth, 3) ? "LR" : "TB"} nodesep=0.2 ranksep=0.35 pad=0.25 bgcolor=white]`,
    ...(pages.length > 1 ? [`graph [label="${range}" labelloc=t fontname="DejaVu Sans"]`] : []),
    'node [shape=box style="rounded,filled" fontname="DejaVu Sans" fontsize=12 margin="0.12,0.06" penwidth=1.4]',
    'edge [color="#6b7280" arrowsize=0.7]',
    ...nodes,
    ...edges,
    ...firstFinally.flatMap((task) => arrows([last], task, "invis")),
    "}",
  ].join("\n");
}

function node(number: number, task: Task, kind: string, notes: string[], status?: TaskStatus): string {
  const { fill, line } = colours[status ?? "pending"];
  const small = [status ? `${kind} · ${taskBadges[status].label}` : kind, ...notes];
  const rows = [
    `<b>${number}. ${label(task.title)}</b>`,
    ...small.map((text) => `<font point-size="10" color="#374151">${text}</font>`),
  ].map((text) => `<tr><td align="left">${text}</td></tr>`);
  return `${number} [fillcolor="${fill}" color="${line}" label=<<table border="0" cellspacing="0" cellpadding="1">${rows.join("")}</table>>]`;
}

/** Each server as a branch of the task, and each tool as a twig of its server. */
function branches(tools: string[]): string[] {
  const servers = new Map<string, string[]>();
  for (const tool of tools.slice(0, MOST_TOOLS)) {
    const { server, name } = splitTool(tool);
    servers.set(server, [...(servers.get(server) ?? []), name]);
  }
  const drawn = [...servers].flatMap(([server, names]) =>
    names.length === 1
      ? [`└ ${label(`${server} › ${names.join()}`)}`]
      : [`└ ${label(server)}`, ...names.map((name) => `&#160;&#160;&#160;└ ${label(name)}`)],
  );
  return tools.length > MOST_TOOLS ? [...drawn, `and ${tools.length - MOST_TOOLS} more`] : drawn;
}

// Graphviz reads a backslash as an escape even in markup, and SVG cannot hold every character.
const label = (text: string): string =>
  escape(truncate(visible(oneLine(text)), 28).replace(/[\ufffe\uffff]/g, "")).replaceAll("\\", "\\\\");

function shapeOf(tasks: Task[]): { depth: number; breadth: number; last: string } {
  const ranks = new Map<string, number>();
  const widths: number[] = [];
  let last = "";
  for (const { id, needs, after } of tasks) {
    const rank = Math.max(-1, ...[...needs, ...after].map((parent) => ranks.get(parent) ?? -1)) + 1;
    ranks.set(id, rank);
    widths[rank] = (widths[rank] ?? 0) + 1;
    if (rank === widths.length - 1) last = id;
  }
  return { depth: widths.length, breadth: Math.max(...widths), last };
}
