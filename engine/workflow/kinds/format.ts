// What the offline checks ask of a kind of task. Nothing that bears on safety has a default.
import type { CheckOptions } from "../checks/configured.js";
import type { Site } from "../checks/sites.js";
import type { Subject } from "../checks/subject.js";
import type { Fault } from "../document.js";
import type { Path } from "../json.js";
import type { Fields, Gate, JsonObject, Policy, Task, Workflow } from "../types.js";

/** The workflow that a task is written in, and the path of the key that gives its kind. */
export interface TaskLocation {
  workflow: Workflow;
  body: Path;
}

export interface PolicyUse {
  policy: Policy;
  path: Path;
}

/** A tool that a task can call. */
export interface ToolUse {
  tool: string;
  path: Path;
  /** The key under `path` that holds `args`. A `pin` gives only some of the arguments. */
  key: "with" | "pin";
  args: JsonObject;
  /** The condition on the arguments that a model chooses. */
  allow?: string;
  /**
   * Who decides on a call. `earlier` is whichever approvals the task needs, which may be none.
   * A `read` needs nobody, since it is sent only if it is one.
   */
  gate: Gate | { kind: "earlier" } | { kind: "initiator" } | { kind: "read" };
}

/** A tool, and why it can run without another person's approval; no `why` if it cannot. */
export interface Reach {
  tool: string;
  why: string | undefined;
}

/** A tool that `key` calls without anyone being asked, so it must change nothing. */
export interface RequiredRead {
  tool: string;
  key: "until" | "verify" | "recheck";
  path: Path;
}

export interface TaskFormat<T> {
  /** The key that gives this kind in a file. */
  key: string;
  /** What messages call it. */
  noun: string;
  /**
   * Who makes its output. A model and an outside party are not trusted: they may not choose an
   * approver, or supply a value after its approval. The engine's output follows from the task's sites.
   */
  outputBy: "model" | "outsider" | "person" | "engine";
  /** Unset where the workflow does not say what shape the output has. */
  outputFields(task: T, subject: Subject): Fields | undefined;
  /** What to do about reading a field when it has none, if fields can be declared. */
  whenNoFields?: string;
  /** Every place under its key that is evaluated, other than those in its tools and policies. */
  sites(task: T, place: TaskLocation): Site[];
  /** The sites whose values its output may repeat, without a person having seen them. */
  carried(task: T, place: TaskLocation): Site[];
  tools(task: T, place: TaskLocation): ToolUse[];
  policies(task: T, place: TaskLocation): PolicyUse[];
  /** `whyUngated` says why the approval tasks before it do not call for another person, if they do not. */
  exposure(task: T, subject: Subject, whyUngated: string | undefined): Reach[];
  requiredReads?(task: T, subject: Subject): RequiredRead[];
  /** The checks that only this kind needs. */
  check?(task: T, subject: Subject, options: CheckOptions): Iterable<Fault>;
}

/** Refuses the keys of `reasons` that the task sets. Each reason names the cause and the fix. */
export function* refuseKeys(
  task: Task,
  subject: Subject,
  reasons: { retries?: string; onFailure?: string },
): Generator<Fault> {
  for (const key of ["retries", "onFailure"] as const) {
    if (task[key] && reasons[key])
      yield { path: subject.pathOf(task, key), message: `"${task.id}" cannot have ${key}: ${reasons[key]}` };
  }
}

export const none = (): never[] => [];

export const selfApproved = "the initiator may approve it alone";

export const needsAnother = ({ allowSelf, quorum }: Policy): boolean =>
  !allowSelf || (typeof quorum === "number" && quorum > 1);

/** The `approval` key under `path`, if it is set. */
export const policyAt = (policy: Policy | undefined, path: Path): PolicyUse[] =>
  policy ? [{ policy, path: [...path, "approval"] }] : [];
