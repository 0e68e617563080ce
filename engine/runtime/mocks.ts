// What stands in for tools, signals, workers and the model, in a test run and in `threadrun test` alike.
// Whose turn it is in a list of mocks is read from the run, so a test run goes on in order after a restart.
import type { Notice } from "../rules/commands.js";
import type { Event } from "../rules/events.js";
import { known } from "../rules/lookup.js";
import type { Call, CallOutcome, Mock, RunState, TaskState, TestSetup } from "../rules/state.js";
import { taskRuleOf } from "../rules/tasks/kinds/index.js";
import { stringifyJson } from "../workflow/json-text.js";

type Mocks = TestSetup["mocks"];

/** A signal or worker task has no tool to be mocked under. */
export const mockKeyOf = (task: string): string => `task:${task}`;

/** The last of a list repeats. */
const nextOf = <Item>(list: Item[], played: number): Item | undefined => list[played] ?? list.at(-1);

/** A task with entries of its own goes through those, and the other tasks share the rest. */
function mockFor(
  mocks: Mocks,
  state: RunState,
  call: Call,
  isUnanswered: (call: Call) => boolean,
): Mock | undefined {
  const all = mocks[call.tool] ?? [];
  const ownerOf = ({ task }: Call): string | undefined => all.find((mock) => mock.task === task)?.task;
  const owner = ownerOf(call);
  const list = all.filter(({ task }) => task === owner);
  let played = 0;
  for (const other of state.calls.values()) {
    if (played >= list.length - 1) break;
    if (other.tool === call.tool && ownerOf(other) === owner)
      played += other.attempt - other.unsent - Number(isUnanswered(other));
  }
  return nextOf(list, played);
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
  { id, definition, tries, notBefore }: TaskState,
): Extract<Notice, { type: "task_mocked" }> | undefined {
  if (!taskRuleOf(definition).isMockable || notBefore !== undefined) return undefined;
  const mock = nextOf(mocks[mockKeyOf(id)] ?? [], tries - 1);
  const notice = { type: "task_mocked", task: id, tries } as const;
  if (mock && "result" in mock) return { ...notice, output: mock.result };
  if (mock && "error" in mock) return { ...notice, failure: { kind: "worker", message: mock.error } };
  const message = mock
    ? `A ${definition.kind} is no tool. Give it a result or an error.`
    : `A test run takes no real ${definition.kind}s. Give it a mock under "${mockKeyOf(id)}".`;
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
    const notice = playTask(mocks, task);
    if (notice) notices.push([`task ${task.id}`, notice]);
  }
  return notices;
}

export function playReply<Reply>(
  replies: Record<string, Reply[]>,
  state: RunState,
  task = "",
): Reply | undefined {
  if (!Object.hasOwn(replies, task)) return undefined;
  const played = [...state.steps.values()].filter(
    (step) => step.task === task && step.finishReason !== undefined,
  );
  return nextOf(replies[task] ?? [], played.length);
}
