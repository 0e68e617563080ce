// What the rules about a worker's task share.
import { isObject } from "../../workflow/json.js";
import type { Json } from "../../workflow/types.js";
import { accepted, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import type { RequestEvent, WorkerChange } from "../events.js";
import { requestOf } from "../lookup.js";
import type { RequestOf, RunState, TaskState } from "../state.js";

export type Work = RequestOf<"worker">;
export type Worked = Extract<RequestEvent, { type: "request_worked" }>;

export function workOf(state: RunState, task: TaskState): Work | undefined {
  const request = requestOf(state, task);
  return request?.kind === "worker" ? request : undefined;
}

/** Every attempt of every worker task, oldest first. */
export const allWorkIn = ({ requests }: RunState): Work[] =>
  [...requests.values()].filter((request) => request.kind === "worker");

export function outputOfWork({ outcome, changes }: Work): Json | undefined {
  const given = outcome?.values;
  if (!changes) return given;
  const { branch, diff, tree, folder } = changes;
  const own = given === undefined || isObject(given) ? given : { result: given };
  return { ...own, branch, diff, ...(tree && { tree }), ...(folder && { folder }) };
}

export function changeWork(
  decision: Decision,
  work: Work,
  change: WorkerChange,
  more: Omit<Worked, "type" | "request" | "change"> = {},
): Result {
  decision.emit({ type: "request_worked", request: work.id, change, ...more });
  return accepted;
}
