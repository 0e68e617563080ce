// What the views need to know about each kind of task.
import type { TaskState } from "../engine/rules/state.js";
import type { Task } from "../engine/workflow/types.js";
import { inline } from "./text.js";

interface TaskView {
  /** What it can add to the run's result: a value, or a report, which the last direct message repeats too. */
  gives: "report" | "value" | "nothing";
  /** Whether it calls the one tool that the workflow names, or a model is offered tools to choose from. */
  tools: "named" | "offered" | "none";
}

const views: Record<Task["kind"], TaskView> = {
  agent: { gives: "report", tools: "offered" },
  review: { gives: "nothing", tools: "offered" },
  worker: { gives: "report", tools: "none" },
  call: { gives: "value", tools: "named" },
  each: { gives: "nothing", tools: "none" },
  workflow: { gives: "value", tools: "none" },
  approval: { gives: "nothing", tools: "none" },
  form: { gives: "nothing", tools: "none" },
  say: { gives: "nothing", tools: "none" },
  wait: { gives: "nothing", tools: "none" },
  signal: { gives: "nothing", tools: "none" },
};

export const taskViewOf = ({ definition }: TaskState): TaskView => views[definition.kind];

/** In mrkdwn. */
export const taskTitle = ({ number, definition }: TaskState, longest = 100): string =>
  `${number}. ${inline(definition.title, longest)}`;
