import type { JsonObject } from "../../workflow/types.js";
import type { Person } from "../people.js";
import type { Shown } from "./shown.js";
import type { TaskStatus } from "./task.js";
import type { PlanItem, WorkerToolUse } from "./work.js";

export type EntryContent =
  /** What the model wrote in a step. It exists, empty, from the step's start, to hold the stream's place. */
  | {
      kind: "reply";
      step: string;
      text: string;
      state: "writing" | "written" | "abandoned" | "stopped";
      agent?: string;
    }
  /** The calls of one agent's turn. A `call` task has only its line on the card. */
  | { kind: "calls"; calls: string[] }
  | { kind: "request"; request: string }
  | { kind: "say"; text: string }
  | { kind: "shown"; shown: Shown[] }
  /** The end of an agent's or worker's task, or any task's failure. */
  | { kind: "ending"; status: TaskStatus; text: string }
  | { kind: "file"; name: string }
  /** A message that came while the agent was busy. */
  | { kind: "held"; from: Person; state: "held" | "given" | "unheard" }
  /** How many later events had come with the run's key at the time `asOf`. */
  | { kind: "events"; count: number; asOf: number }
  /** A line from the engine, in plain text, about something that `by` did if that is set. It ends in links to `threads`. */
  | { kind: "notice"; text: string; by?: Person; threads?: string[] }
  | { kind: "activity"; worker: string; text: string }
  | { kind: "plan"; plan: PlanItem[] }
  /** A worker's tool uses that came one after another. */
  | { kind: "tools"; tools: WorkerToolUse[] }
  | { kind: "proposal"; workflow: string; inputs: JsonObject }
  | { kind: "result" };

/** One thing for a thread to show. */
export type Entry = EntryContent & {
  key: string;
  /** A session with a thread of its own: never a delegate. */
  session: string;
  task?: string;
  at: number;
  /** The position of the last commit that changed what it shows. */
  changed: number;
};
