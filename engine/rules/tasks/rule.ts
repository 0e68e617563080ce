// What the engine must know of a kind of task. Each kind is one module under kinds/.
import type { Json, Task } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import type { GroupPlan } from "../evolve/groups.js";
import type { Failure, PartOpening, Permit, RunState, TaskState } from "../state.js";

/** What an approval permits of one task. Undefined stands for a call whose tool has yet to be looked up. */
export type PermitDraft = (Omit<Permit, "task"> & { task?: string }) | undefined;

/** An approval that is about to be asked for, as one of the tasks after it sees it. */
export interface Covering {
  decision: Decision;
  approval: TaskState;
  editable: string[];
  /** False if another approval stands between them. */
  isCovered: boolean;
  /** Takes the lists that the permits were worked out for. */
  lists: Record<string, Json[]>;
  /** What it permits in a part that the task will make. `more` goes on each of those permits. */
  within(part: GroupPlan, more?: Partial<Permit>): PermitDraft[];
}

export interface TaskRule<Kind extends Task = Task> {
  /** Who does its work. A model's or a worker's own summary is shown when it ends. */
  doneBy: "model" | "worker" | "tool" | "person" | "engine" | "parts";
  /**
   * Whether one mock stands in for the whole task in a test run. The task must then ask nobody, and wait for a
   * server to play the mock. Tool calls are mocked one by one, whatever this says.
   */
  isMockable: boolean;
  /** What its `timeout` counts: the wall clock, working time, or nothing here since its call keeps the time. */
  clock(definition: Kind): "wall" | "work" | "call";
  /** Its `timeout` if the workflow gives none. */
  defaultTimeout?(definition: Kind): string | undefined;
  /** Moves it on. It is called when the task starts, and whenever what it waited for is over. */
  progress(decision: Decision, task: TaskState<Kind>): void;
  /** What an approval before it must show, and then allows. */
  permits(covering: Covering, task: TaskState<Kind>): PermitDraft[];
  /** Whether it may have changed something that the gateway did not see, which a retry would do again. */
  mayHaveActed(state: RunState, task: TaskState<Kind>, failure: Failure): boolean;
  /** For a kind that owns other tasks: the group that it makes next. */
  nextPart?(state: RunState, owner: TaskState<Kind>, opening: PartOpening): GroupPlan;
}

/** For kinds that call no tool, and change nothing outside the run. */
export const harmless = {
  isMockable: false,
  permits: () => [],
  mayHaveActed: () => false,
} satisfies Partial<TaskRule>;
