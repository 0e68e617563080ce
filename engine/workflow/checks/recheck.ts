// An approval's `recheck`: reads whose outputs may be replaced while the approval is open.
import type { Fault } from "../document.js";
import type { Path } from "../json.js";
import { isCall } from "../kinds/call.js";
import type { ApprovalTask, Task } from "../types.js";
import { unknownSibling } from "./configured.js";
import type { Subject } from "./subject.js";

export function recheckedBy(task: ApprovalTask, subject: Subject): { id: string; read?: Task; path: Path }[] {
  return (task.recheck ?? []).map((id, index) => ({
    id,
    read: subject.outline.sibling(task, id),
    path: subject.bodyOf(task, "recheck", index),
  }));
}

export function* checkRecheck(task: ApprovalTask, subject: Subject): Generator<Fault> {
  for (const { id, read, path } of recheckedBy(task, subject)) {
    if (!read) yield* unknownSibling(subject, task, id, path);
    const message = read && !subject.unreadable.has(read.id) && objectionTo(read, task, subject);
    if (message) yield { path, message };
  }
}

function objectionTo(read: Task, approval: Task, subject: Subject): string | undefined {
  const { graph, outline } = subject;
  const id = outline.idOf(read);
  if (!isCall(read)) return `recheck names call tasks that read, and "${id}" is not a call. Remove it.`;
  if (read.approval || read.elicits)
    return `"${id}" asks a person before it reads, so it cannot be read again unasked. Remove it from recheck.`;
  if (!graph.has(graph.needed(approval.id), read.id))
    return `"${approval.id}" rechecks "${id}", which it does not need. Add it to needs.`;
  const user = [...graph.members(graph.upstream(approval.id))].findLast(
    (task) => outline.isOwn(task) && subject.usesOutputOf(task, read),
  );
  return (
    user &&
    `"${user.id}" uses the output of "${id}" before the approval, and would keep the old one if a recheck changed it. Use tasks.${id} in the approval and the tasks after it, or remove it from recheck.`
  );
}
