// What the views need to know about each kind of task.
import { ownersOf } from "../engine/rules/lookup.js";
import type { TaskState } from "../engine/rules/state.js";
import { isEach } from "../engine/workflow/kinds/each.js";
import { toolsOf } from "../engine/workflow/kinds/index.js";
import { isWorkflowTask } from "../engine/workflow/kinds/workflow.js";
import type { CallTask, Task, Workflow } from "../engine/workflow/types.js";
import { conditionText } from "./conditions.js";
import { code, inline } from "./text.js";

interface TaskView<Kind extends Task = Task> {
  /** What it can add to the run's result: a value, a count of its items, or a report, which the last direct message repeats too. */
  gives: "report" | "value" | "tally" | "nothing";
  /** Whether it calls the one tool that the workflow names, or a model is offered tools to choose from. */
  tools: "named" | "offered" | "none";
  /** In mrkdwn: what its title does not say, for the run card and for an approval before it. */
  about?(definition: Kind): string | undefined;
  /** In mrkdwn: what it waits for while it polls. */
  awaited?(definition: Kind): string | undefined;
}

const views: { [Kind in Task["kind"]]: TaskView<Extract<Task, { kind: Kind }>> } = {
  agent: { gives: "report", tools: "offered" },
  review: { gives: "nothing", tools: "offered" },
  worker: { gives: "report", tools: "none" },
  call: {
    gives: "value",
    tools: "named",
    awaited: (task: CallTask) => task.until && conditionText(task.until, 120),
  },
  each: { gives: "tally", tools: "none", about: ({ parallel }) => `${parallel} at a time` },
  workflow: { gives: "value", tools: "none", about: ({ name }) => `runs ${code(name, 60)}` },
  approval: { gives: "nothing", tools: "none" },
  form: { gives: "nothing", tools: "none" },
  say: { gives: "nothing", tools: "none" },
  wait: { gives: "nothing", tools: "none" },
  signal: { gives: "nothing", tools: "none" },
};

export const taskViewOf = ({ definition }: TaskState): TaskView => views[definition.kind];

/** The task of the run card that it belongs to, if it is not on the card itself, and then the task. */
const titlesTo = (task: TaskState): string[] =>
  [...ownersOf(task.group).slice(-1), task].map(({ definition }) => definition.title);

export const plainTitle = (task: TaskState): string => `${task.number}. ${titlesTo(task).join(" › ")}`;

/** In mrkdwn. */
export const taskTitle = (task: TaskState, longest = 100): string =>
  `${task.number}. ${titlesTo(task)
    .map((title) => inline(title, longest))
    .join(" › ")}`;

/** Every tool that the task can reach, also through a list's tasks and the `inner` workflows that it runs. */
export function toolsWithin(workflow: Workflow, task: Task, inner: Record<string, Workflow> = {}): string[] {
  const among = (home: Workflow, tasks: Task[]): string[] => [
    ...new Set(tasks.flatMap((one) => toolsWithin(home, one, inner))),
  ];
  if (isEach(task)) return among(workflow, task.tasks);
  const used = isWorkflowTask(task) && new Map(Object.entries(inner)).get(task.name.toLowerCase());
  return used ? among(used, [...used.tasks, ...used.finally]) : toolsOf(workflow, task);
}
