// What stands in for tools, signals, workers and the model, in a test run and in `threadrun test` alike.
// Whose turn it is in a list of mocks is read from the run, so a test run goes on in order after a restart.
import { isDeepStrictEqual } from "node:util";
import type { Notice } from "../rules/commands.js";
import type { Event } from "../rules/events.js";
import { known, taskOf } from "../rules/lookup.js";
import type { Call, CallOutcome, Mock, RunState, TaskState, TestSetup } from "../rules/state.js";
import { taskRuleOf } from "../rules/tasks/kinds/index.js";
import { openPermissionsOf, timesAskedBy } from "../rules/workers/permissions.js";
import { stringifyJson } from "../workflow/json-text.js";
import { namesOf } from "../workflow/task-names.js";

type Mocks = TestSetup["mocks"];

/** A signal or worker task has no tool to be mocked under. */
export const mockKeyOf = (task: string): string => `task:${task}`;

/** The last of a list repeats. */
const nextOf = <Item>(list: Item[], played: number): Item | undefined => list[played] ?? list.at(-1);

/** The entry under the most exact of the task's names. */
function entryFor<Entry>(
  state: RunState,
  task: string,
  entries: Record<string, Entry>,
  keyOf = (name: string) => name,
): Entry | undefined {
  const key = namesOf(task, state.workflow)
    .map(keyOf)
    .find((one) => Object.hasOwn(entries, one));
  return key === undefined ? undefined : entries[key];
}

export const mocksOfTask = (mocks: Mocks, state: RunState, task: string): Mock[] | undefined =>
  entryFor(state, task, mocks, mockKeyOf);

/** The task whose mocks a call takes. An approval's `recheck` makes another task's read again. */
export function callerOf(state: RunState, call: Call): string {
  const { definition, group } = taskOf(state, call);
  const sources = ("recheck" in definition && definition.recheck) || [];
  const isRepeated = (source: TaskState): boolean => {
    const read = state.calls.get(source.call ?? "");
    return read?.tool === call.tool && isDeepStrictEqual(read.args, call.args);
  };
  return sources.map((name) => known(group.tasks, name)).find(isRepeated)?.id ?? call.task;
}

/** Calls that take their answers, in turn, from one list of mocks. */
interface MockQueue {
  mocks: Mock[];
  calls: Call[];
}

/** Sorts each call of a run into its queue once, so that a long list costs no more for each item than a short one. */
class MockQueues {
  private readonly byCall = new Map<string, MockQueue>();
  private readonly byKey = new Map<string, MockQueue>();
  /** By tool, and then by the task that they are for: "" if for any. */
  private readonly mocks = new Map<string, Record<string, Mock[]>>();
  private readonly unsorted: MapIterator<Call>;

  constructor(
    mocks: Mocks,
    private readonly state: RunState,
  ) {
    this.unsorted = state.calls.values();
    for (const [tool, list] of Object.entries(mocks)) {
      const byTask: Record<string, Mock[]> = Object.create(null);
      for (const mock of list) (byTask[mock.task ?? ""] ??= []).push(mock);
      this.mocks.set(tool, byTask);
    }
  }

  of(call: Call): MockQueue {
    // An iterator that has not been asked past its end also gives what is added later.
    while (this.byCall.size < this.state.calls.size) this.sort(this.unsorted.next().value as Call);
    return known(this.byCall, call.id);
  }

  /** A task with entries of its own goes through those by itself, and the other tasks share the rest. */
  private sort(call: Call): void {
    const byTask = this.mocks.get(call.tool) ?? {};
    const caller = callerOf(this.state, call);
    const own = entryFor(this.state, caller, byTask);
    const key = own ? `${call.tool} ${caller}` : call.tool;
    const queue = this.byKey.get(key) ?? { mocks: own ?? byTask[""] ?? [], calls: [] };
    queue.calls.push(call);
    this.byKey.set(key, queue);
    this.byCall.set(call.id, queue);
  }
}

const queuesByRun = new WeakMap<RunState, MockQueues>();

function mockFor(
  mocks: Mocks,
  state: RunState,
  call: Call,
  isUnanswered: (call: Call) => boolean,
): Mock | undefined {
  const queues = queuesByRun.get(state) ?? new MockQueues(mocks, state);
  queuesByRun.set(state, queues);
  const queue = queues.of(call);
  let played = 0;
  for (const other of queue.calls) {
    if (played >= queue.mocks.length - 1) break;
    played += other.attempt - other.unsent - Number(isUnanswered(other));
  }
  return nextOf(queue.mocks, played);
}

export const missingMock = ({ task, tool, args }: Call): string =>
  `The task "${task}" called ${tool} with ${stringifyJson(args)}, which has no mock. Add one under mocks.`;

/** `isUnanswered` tells the calls that have been started and have yet to get their mock, as this one has. */
export function playCall(
  mocks: Mocks,
  state: RunState,
  call: Call,
  isUnanswered: (call: Call) => boolean,
): CallOutcome | undefined {
  const mock = mockFor(mocks, state, call, isUnanswered);
  if (!mock) return undefined;
  if ("error" in mock) return { kind: "error", text: mock.error };
  if ("unknown" in mock) return { kind: "unknown", text: mock.unknown };
  if ("asks" in mock) return { kind: "input_required", questions: { question: mock.asks } };
  // As a real tool's, a result that is only text becomes `{ text }`.
  return { kind: "result", output: typeof mock.result === "string" ? { text: mock.result } : mock.result };
}

/** Undefined unless the task waits for a signal or a worker now. Without a result or an error, it is denied. */
export function playTask(
  mocks: Mocks,
  state: RunState,
  task: TaskState,
): Extract<Notice, { type: "task_mocked" | "worker_mock_asked" }> | undefined {
  const { id, definition, tries, notBefore } = task;
  const { isMockable, doneBy } = taskRuleOf(definition);
  if (!isMockable || notBefore !== undefined || openPermissionsOf(task).length > 0) return undefined;
  const list = mocksOfTask(mocks, state, id) ?? [];
  const asked = list.some((one) => "asks" in one) ? timesAskedBy(state, id) : 0;
  const mock = nextOf(list, tries - 1 + asked);
  // The last of a list repeats, so one that asks would never stop.
  if (doneBy === "worker" && mock && "asks" in mock && mock !== list.at(-1))
    return { type: "worker_mock_asked", task: id, asked, command: mock.asks.message };
  const notice = { type: "task_mocked", task: id, tries } as const;
  if (mock && "result" in mock) return { ...notice, output: mock.result };
  if (mock && "error" in mock) return { ...notice, failure: { kind: "worker", message: mock.error } };
  const message = mock
    ? `A ${definition.kind} is no tool. End its mocks with a result or an error.`
    : `A test run takes no real ${definition.kind}s. Give it a mock under "${mockKeyOf(id.replace(/\[\d+\]/g, ""))}".`;
  return { ...notice, failure: { kind: "denied", message } };
}

/** What answers a test run's mocked tasks, and the mocked calls that `events` start; each by its id. */
export function playTestRun(state: RunState, events: Event[]): [id: string, notice: Notice][] {
  const mocks = state.test?.mocks;
  if (!mocks) return [];
  const started = events.flatMap((event) =>
    event.type === "call_started" ? known(state.calls, event.call) : [],
  );
  const unanswered = new Set(started.filter(({ isMocked, status }) => isMocked && status === "started"));
  const notices: [string, Notice][] = [];
  for (const call of unanswered) {
    const outcome = playCall(mocks, state, call, (other) => unanswered.has(other)) ?? {
      kind: "error",
      text: missingMock(call),
    };
    unanswered.delete(call);
    notices.push([call.id, { type: "call_ended", call: call.id, attempt: call.attempt, outcome }]);
  }
  for (const task of state.movableTasks) {
    const notice = playTask(mocks, state, task);
    if (notice) notices.push([`task ${task.id} ${"asked" in notice ? notice.asked : ""}`, notice]);
  }
  return notices;
}

/** The log's position at which an approval was first rejected, or expired. */
function refusedAt({ requests, entries }: RunState): number | undefined {
  const refused = [...requests.values()].find(
    ({ kind, outcome }) =>
      kind === "approval" && (outcome?.kind === "rejected" || outcome?.kind === "expired"),
  );
  return refused && known(entries, refused.id).changed;
}

export function playReply<Reply>(
  {
    replies = {},
    repliesIfRejected = {},
  }: Partial<Record<"replies" | "repliesIfRejected", Record<string, Reply[]>>>,
  state: RunState,
  task = "",
): Reply | undefined {
  const otherwise = entryFor(state, task, repliesIfRejected);
  const since = otherwise && refusedAt(state);
  const script = since === undefined ? entryFor(state, task, replies) : otherwise;
  if (!script) return undefined;
  const played = [...state.steps.values()].filter(
    (step) =>
      step.task === task &&
      step.finishReason !== undefined &&
      known(state.entries, step.id).changed > (since ?? 0),
  );
  return nextOf(script, played.length);
}
