// What the engine must know of a kind of task. Each kind is one module under kinds/.
import type { Task } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import type { Failure, Permit, RunState, TaskState } from "../state.js";

/** What an approval permits of one task. Undefined stands for a call whose tool has yet to be looked up. */
export type PermitDraft = Omit<Permit, "task" | "condition"> | undefined;

/** An approval that is about to be asked for, as one of the tasks after it sees it. */
export interface Covering {
  decision: Decision;
  approval: TaskState;
  editable: string[];
  /** False if another approval stands between them. */
  isCovered: boolean;
}

export interface TaskRule<Kind extends Task = Task> {
  /** Who does its work. A model's or a worker's own summary is shown when it ends. */
  doneBy: "model" | "worker" | "tool" | "person" | "engine";
  /** Whether a mock stands in for it. In a test run it must then ask nobody, and wait for a server to play that. */
  isMockable?: true;
  /** What its `timeout` counts: the wall clock, working time, or nothing here since its call keeps the time. */
  clock: "wall" | "work" | "call";
  /** Moves it on. It is called when the task starts, and whenever what it waited for is over. */
  progress(decision: Decision, task: TaskState<Kind>): void;
  /** What an approval before it must show, and then allows. */
  permits(covering: Covering, task: TaskState<Kind>): PermitDraft[];
  /** Whether it may have changed something that the gateway did not see, which a retry would do again. */
  mayHaveActed(state: RunState, task: TaskState<Kind>, failure: Failure): boolean;
}

/** For kinds that call no tool, and change nothing outside the run. */
export const harmless = { permits: () => [], mayHaveActed: () => false } satisfies Partial<TaskRule>;
