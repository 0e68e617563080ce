// Folds a worker's reports into its request, and into the entries of the thread.
import type { RequestEvent } from "../events.js";
import { addEntry, changeEntry } from "../evolve/entries.js";
import { approvalOf, taskOf } from "../lookup.js";
import type { Entry, OutcomeKind, Permission, RunState, WorkerState, WorkerToolUse } from "../state.js";
import { repliesTo } from "./replies.js";
import type { Work, Worked } from "./work.js";

type ToolsEntry = Extract<Entry, { kind: "tools" }>;

const endings: Partial<Record<OutcomeKind, WorkerState>> = { answered: "complete", failed: "error" };

const TOOLS_IN_ENTRY = 12;

/** By work: the entry that shows each tool use, and the newest of them with the number of entries at that time. */
const toolEntries = new WeakMap<Work, { byUse: Map<string, ToolsEntry>; last?: ToolsEntry; size?: number }>();

export function evolveWork(state: RunState, work: Work, event: RequestEvent): void {
  if (event.type === "request_worked") return takeChange(state, work, event);
  if (event.type !== "request_closed") return;
  work.state = endings[event.outcome.kind] ?? "cancelled";
  noteUnused(state, work);
  // Try again puts them in the next attempt's prompt.
  const fate = event.outcome.kind === "resumed" ? "given" : "unheard";
  for (const { id } of repliesTo(work)) changeEntry(state, `${work.id}-${id}`, { state: fate });
  showChanges(state, work);
}

function takeChange(state: RunState, work: Work, event: Worked): void {
  const { change, activity, plan, tools = [], permission } = event;
  const worker = change.claim?.worker ?? work.claim?.worker ?? "";
  const waiting = repliesTo(work);
  if (change.claim === null) {
    noteUnused(state, work);
    toolEntries.delete(work);
  }
  for (const [key, value] of Object.entries(change)) Object.assign(work, { [key]: value ?? undefined });

  const { task } = work;
  for (const { id } of waiting)
    if (!repliesTo(work).some((reply) => reply.id === id))
      changeEntry(state, `${work.id}-${id}`, { state: "given" });
  for (const { id, from } of work.isListening ? repliesTo(work) : []) {
    const key = `${work.id}-${id}`;
    if (!state.entries.has(key)) addEntry(state, { kind: "held", from, state: "held" }, { key, task });
  }
  if (permission) keepPermission(work, permission);
  if (activity) addEntry(state, { kind: "activity", worker, text: activity }, { task });
  if (plan) {
    const key = `${work.id}-plan`;
    if (state.entries.has(key)) changeEntry(state, key, { plan });
    else addEntry(state, { kind: "plan", plan }, { key, task });
  }
  for (const use of tools) showToolUse(state, work, use);
}

function keepPermission(work: Work, permission: Permission): void {
  const { permissions = [] } = work;
  const at = permissions.findIndex(({ id }) => id === permission.id);
  work.permissions = at < 0 ? [...permissions, permission] : permissions.with(at, permission);
}

function showToolUse(state: RunState, work: Work, use: WorkerToolUse): void {
  const known = toolEntries.get(work) ?? { byUse: new Map<string, ToolsEntry>() };
  toolEntries.set(work, known);
  const own = known.byUse.get(use.id);
  if (own)
    return changeEntry(state, own.key, { tools: own.tools.map((one) => (one.id === use.id ? use : one)) });
  if (!known.last || known.size !== state.entries.size || known.last.tools.length >= TOOLS_IN_ENTRY) {
    known.last = addEntry(state, { kind: "tools", tools: [] }, { task: work.task }) as ToolsEntry;
    known.size = state.entries.size;
  }
  known.byUse.set(use.id, known.last);
  changeEntry(state, known.last.key, { tools: [...known.last.tools, use] });
}

/** Its card says Approved, from which people would take it that it was done. */
function noteUnused(state: RunState, { permissions = [], task }: Work): void {
  for (const { request, isUsed } of permissions) {
    const { outcome, title } = approvalOf(state, request);
    const text = `“${title}” was approved, but the worker never took that up, and now cannot.`;
    if (!isUsed && outcome?.kind === "approved") addEntry(state, { kind: "notice", text }, { task });
  }
}

/** Unless the workflow is about to show a diff itself, on this task or on the review after it. */
function showChanges(state: RunState, work: Work): void {
  const task = taskOf(state, work);
  const showsOwn = [task, ...task.dependents].some(({ definition }) =>
    definition.show?.some((entry) => "diff" in entry),
  );
  if (!work.changes) return;
  const { branch, diff } = work.changes;
  if (!diff) addEntry(state, { kind: "notice", text: "The worker has changed no file." }, { task: task.id });
  else if (!showsOwn || work.state !== "complete")
    addEntry(
      state,
      { kind: "shown", shown: [{ kind: "diff", title: branch, text: diff }] },
      { task: task.id },
    );
}
