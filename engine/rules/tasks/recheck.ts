// `recheck`: after the last vote, the reads that the card rested on are made again, one after the other.
import { isDeepStrictEqual } from "node:util";
import type { ApprovalTask } from "../../workflow/kinds/approval.js";
import { proposeRead } from "../calls/gateway.js";
import type { Decision } from "../decision.js";
import { approvalOf, known, taskOf } from "../lookup.js";
import { isAuthorsFault } from "../scope.js";
import type { Approval, Call, RunState, TaskState } from "../state.js";
import { missedCheck } from "./check.js";
import { stallTask } from "./ending.js";

const MOST_LAPSES = 3;

const sourcesOf = ({ definition, group }: TaskState<ApprovalTask>): TaskState[] =>
  (definition.recheck ?? [])
    .map((name) => known(group.tasks, name))
    .filter(({ status }) => status === "completed");

/** A card keeps these, since another approval's recheck may replace the tasks' outputs while it is open. */
export const readsBehind = (task: TaskState<ApprovalTask>): Approval["restsOn"] =>
  task.definition.recheck && Object.fromEntries(sourcesOf(task).map(({ id, call }) => [id, call]));

/** True once every read gives what the approvers saw. */
export function isUnchanged(decision: Decision, task: TaskState<ApprovalTask>, reads: Call[]): boolean {
  const { state } = decision;
  const sources = sourcesOf(task);
  const [last, lastSource] = [reads.at(-1), sources[reads.length - 1]];
  if (last && state.unsettledCalls.has(last)) return false;
  const problem = last && lastSource && problemWith(state, lastSource, last);
  const next = sources[reads.length];
  if (problem)
    stallTask(decision, task, {
      kind: "tool",
      message: `Nothing was sent, since ${last.tool} could not be checked again. ${problem}`,
    });
  else if (next) proposeRead(decision, task, known(state.calls, next.call));
  if (problem || next) return false;

  const approval = approvalOf(state, task.recheck?.approval);
  const changes = sources.flatMap(({ id, call }, index) => {
    const [before, after] = [known(state.calls, approval.restsOn?.[id] ?? call), reads[index]];
    return isDeepStrictEqual(before.output, after?.output)
      ? []
      : { task: id, before: before.id, after: after?.id ?? "" };
  });
  if (!changes.length) return true;
  decision.emit({ type: "task_lapsed", task: task.id, approval: approval.id, changes });
  if (task.lapses >= MOST_LAPSES) {
    const names = changes.map((change) => `"${taskOf(state, change).definition.title}"`).join(", ");
    const message = `The approval has lapsed ${task.lapses} times, because the result of ${names} keeps changing. Have that read give only what matters to the decision.`;
    stallTask(decision, task, { kind: "check", message });
  }
  return false;
}

function problemWith(state: RunState, source: TaskState, read: Call): string | undefined {
  if (read.status !== "succeeded") return read.reason ?? `The read was ${read.status}.`;
  if (read.isTooLarge) return "Its result is too large to compare.";
  try {
    return missedCheck(state, source, read.output);
  } catch (error) {
    if (isAuthorsFault(error)) return error.message;
    throw error;
  }
}
