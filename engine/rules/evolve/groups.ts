// Making instances of tasks: a workflow's own at its start, and an item's or an inner workflow's as the run goes.
import type { Json, Task } from "../../workflow/types.js";
import { newClock } from "../clock.js";
import { earlierThan, hasFailed, known, ownersOf } from "../lookup.js";
import type { Grant, Origin, RunState, TaskGroup, TaskState, Whole } from "../state.js";

type Lasting = Pick<
  TaskState,
  | "id"
  | "group"
  | "number"
  | "definition"
  | "isFinally"
  | "needs"
  | "after"
  | "dependents"
  | "pass"
  | "tries"
  | "attempted"
  | "grants"
>;

export function pendingTask(lasting: Lasting): Whole<TaskState> {
  return {
    id: lasting.id,
    group: lasting.group,
    number: lasting.number,
    definition: lasting.definition,
    isFinally: lasting.isFinally,
    needs: lasting.needs,
    after: lasting.after,
    dependents: lasting.dependents,
    pass: lasting.pass,
    tries: lasting.tries,
    attempted: lasting.attempted,
    grants: lasting.grants,
    status: "pending",
    retries: 0,
    approvalsBefore: [],
    calls: [],
    certificates: [],
    openRequests: new Set(),
    clock: newClock(),
    parts: [],
    partsUnderWay: 0,
    misses: 0,
    lapses: 0,
    awaitsParts: undefined,
    failing: undefined,
    items: undefined,
    promised: undefined,
    claim: undefined,
    halt: undefined,
    isStalled: undefined,
    lastMiss: undefined,
    recheck: undefined,
    changes: undefined,
    isOver: undefined,
    output: undefined,
    summary: undefined,
    shown: undefined,
    failure: undefined,
    skipped: undefined,
    session: undefined,
    request: undefined,
    call: undefined,
    feedback: undefined,
    isAttended: undefined,
    excluded: undefined,
    notBefore: undefined,
    timeout: undefined,
    triedAt: undefined,
    startedAt: undefined,
    finishedAt: undefined,
  };
}

/** Where a group stands, and the definitions of its tasks, each after those that it waits for. */
export type GroupPlan = Omit<TaskGroup, "tasks" | "unfinished"> & { definitions: Task[] };

/** The run does not know of these tasks yet, so an approval can also use this to look ahead. */
export function makeGroup(
  { definitions, ...place }: GroupPlan,
  titles: Record<string, string> = {},
  firstNumber = 1,
): TaskGroup {
  const group: TaskGroup = { ...place, tasks: new Map(), unfinished: definitions.length };
  const { owner, label, isFinally } = group;
  const named = (names: string[]): TaskState[] => names.map((name) => known(group.tasks, name));
  for (const written of definitions) {
    const name = written.id;
    const title = titles[name] ?? (label === undefined ? written.title : `${written.title} (${label})`);
    const task = pendingTask({
      id: group.prefixes[0] + name,
      group,
      number: owner?.number ?? firstNumber + group.tasks.size,
      definition: title === written.title ? written : { ...written, title },
      isFinally,
      needs: named(written.needs),
      after: named(written.after),
      dependents: [],
      pass: 1,
      tries: 0,
      attempted: false,
      grants: ownersOf(group).flatMap(({ promised }) =>
        group.prefixes.flatMap((prefix) => promised?.grants.get(prefix + name) ?? []),
      ),
    });
    for (const earlier of earlierThan(task)) earlier.dependents.push(task);
    group.tasks.set(name, task);
  }
  return group;
}

export function firstGroups({ workflow, inputs }: Origin): RunState["groups"] {
  const place = { prefixes: [""], workflow, inputs };
  const main = makeGroup({ ...place, isFinally: false, definitions: workflow.tasks });
  const plan = { ...place, outer: main, isFinally: true, definitions: workflow.finally };
  return [main, makeGroup(plan, {}, main.tasks.size + 1)];
}

/** What a task's id and the names of its parts' tasks may begin with; the first is the id's own. */
export const stemsOf = ({ group, definition, pass }: TaskState): string[] =>
  group.prefixes.map((prefix) => `${prefix}${definition.id}${pass > 1 ? `#${pass}` : ""}`);

/** Files an owner's grants under the tasks that they are for, which it has yet to make. */
export function promisesOf({ grants }: TaskState): TaskState["promised"] {
  const byTask = new Map<string, Grant[]>();
  for (const grant of grants)
    byTask.set(grant.permit.task, [...(byTask.get(grant.permit.task) ?? []), grant]);
  return { grants: byTask, approvals: [...new Set(grants.map(({ approval }) => approval))] };
}

export const listOutputOf = ({ items = [], parts }: TaskState): Json => ({
  items: items.map((item, index) => {
    const tasks = [...(parts[index]?.tasks ?? [])];
    const status = !tasks.length
      ? "skipped"
      : tasks.some(([, task]) => hasFailed(task))
        ? "failed"
        : "completed";
    const results = tasks.map(
      ([name, task]) => [name, { status: task.status, output: task.output ?? {} }] as const,
    );
    return { item, status, tasks: Object.fromEntries(results) };
  }),
});
