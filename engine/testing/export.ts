// A finished run, written as the test that repeats it.
import { pickBy } from "es-toolkit/object";
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "es-toolkit/array";
import type { Event } from "../rules/events.js";
import { known, textIn } from "../rules/lookup.js";
import { callerOf, mockKeyOf } from "../runtime/mocks.js";
import type { Approval, Call, Part, Request, RequestOf, RunState } from "../rules/state.js";
import { statusOf } from "../rules/status.js";
import { outputOfWork } from "../rules/workers/work.js";
import { isObject } from "../workflow/json.js";
import { formatDuration } from "../workflow/time.js";
import type { Json, JsonObject } from "../workflow/types.js";
import { writeYaml } from "../workflow/yaml.js";
import type { Reply, WrittenTest } from "./schema.js";

type WrittenStep = NonNullable<WrittenTest["steps"]>[number];

const HEADING = `# yaml-language-server: $schema=../schemas/test.json
# This holds the run's real inputs, replies and results. Read it before you commit it.
`;

function grouped<Item>(entries: [key: string, item: Item][]): Record<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const [key, item] of entries) if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  return Object.fromEntries(groups);
}

export function testFileOf(state: RunState, commits: { events: Event[] }[]): string {
  if (state.finishedAt === undefined)
    throw new Error("This run has not ended, so there is no result to expect. Wait for it, or cancel it.");
  const events = commits.flatMap((commit) => commit.events);
  const calls = [...state.calls.values()];
  const callsByTask = groupBy(calls, ({ task }) => task);
  const expectedOf = ({ tool, args, status }: Call): object => ({
    tool,
    with: status === "denied" ? undefined : args,
    status,
  });
  const tasks = [...state.tasks.values()].map(({ id, status }) => {
    const made = callsByTask[id];
    return [id, made ? { status, calls: made.map(expectedOf) } : status];
  });
  const test = {
    name: `Repeats run ${state.id}`,
    workflow: state.workflow.name,
    environment: state.environment.name,
    runId: state.id,
    startsAt: new Date(state.startedAt).toISOString(),
    ...lookupsIn(state, events),
    for: state.onBehalfOf?.id ?? "",
    inputs: state.inputs,
    risk: Object.fromEntries(
      calls.filter(({ status }) => status !== "denied").map(({ tool, risk }) => [tool, risk]),
    ),
    mocks: mocksIn(state, calls),
    replies: grouped(events.flatMap((event) => replyIn(state, event))),
    steps: events.flatMap(
      (event, index) => stepIn(state, event, events.slice(Math.max(index - 2, 0), index)) ?? [],
    ),
    expect: { status: statusOf(state), tasks: Object.fromEntries(tasks) as object, outputs: state.outputs },
  };
  const filled = Object.entries(test).filter(([, value]) => Object.keys(value).length > 0);
  return HEADING + writeYaml(Object.fromEntries(filled));
}

/** What the run looked up. A file that it never read is empty. */
function lookupsIn(state: RunState, events: Event[]): object {
  const found = (kind: string): [string, Json][] =>
    events.flatMap((event) =>
      event.type === "run_looked_up" && event.lookup.kind === kind && "value" in event.found
        ? [[event.lookup.name, event.found.value]]
        : [],
    );
  const uploads = [...state.files.values()].flatMap(({ name, from }): [string, Json][] =>
    from ? [[name, ""]] : [],
  );
  const people = found("person").map(([name, person]) => [name, pickBy(person as JsonObject, Boolean)]);
  return {
    runUrl: found("url")[0]?.[1] ?? "",
    people: { initiator: state.initiator, ...Object.fromEntries(people) },
    files: Object.fromEntries([...uploads, ...found("file")]),
  };
}

function mocksIn(state: RunState, calls: Call[]): Record<string, object[]> {
  const answered = calls
    .filter(({ attempt }) => attempt > 0)
    .map((call): [string, object] => {
      const { tool, status, output = {}, reason, isVerified } = call;
      const task = callerOf(state, call);
      if (isVerified) return [tool, { task, unknown: "No answer came." }];
      return [
        tool,
        status === "succeeded" ? { task, result: output } : { task, error: reason || "No answer came." },
      ];
    });
  // A worker's result comes after what it asked to do, although its request was opened first.
  const byEnd = [...state.requests.values()].sort(
    (one, other) => known(state.entries, one.id).changed - known(state.entries, other.id).changed,
  );
  const worked = byEnd.flatMap((request): [string, object][] => {
    const { task = "", outcome } = request;
    if (request.kind === "approval" && request.holder.of === "worker" && outcome?.kind !== "withdrawn") {
      const { command } = request.permits[0]?.args ?? {};
      return [[mockKeyOf(task), { asks: typeof command === "string" ? command : request.title }]];
    }
    if (request.kind !== "worker") return [];
    if (outcome?.kind === "answered") return [[mockKeyOf(task), { result: outputOfWork(request) ?? {} }]];
    return outcome?.kind === "failed" ? [[mockKeyOf(task), { error: outcome.text }]] : [];
  });
  const ofTestRun = Object.entries(state.test?.mocks ?? {}).filter(([key]) => key.startsWith(mockKeyOf("")));
  return { ...Object.fromEntries(ofTestRun), ...grouped([...answered, ...worked]) };
}

function replyIn(state: RunState, event: Event): [task: string, reply: Reply][] {
  if (event.type !== "session_step_ended" || !event.parts) return [];
  const { task } = known(state.steps, event.step);
  return task && known(state.sessions, event.session).kind !== "consultation"
    ? [[task, replyOf(event.parts)]]
    : [];
}

function replyOf(parts: Part[]): Reply {
  const text = textIn(parts);
  const uses = parts.filter((part) => part.type === "tool");
  const last = (name: string): JsonObject | undefined => {
    const use = uses.at(-1);
    return use?.name === name && isObject(use.input) ? uses.pop() && use.input : undefined;
  };
  const finish = last("finish_task");
  const ask = last("ask");
  const calls = uses.map(({ name, input }) => ({ tool: name.replace("__", "."), with: input }));
  return {
    text: text || (finish || ask || calls.length > 0 ? undefined : ""),
    calls: calls.length > 0 ? calls : undefined,
    ask,
    finish,
  };
}

/** `before` are the two events before it, which tell an editor's own vote and the words of a reply. */
function stepIn(state: RunState, event: Event, before: Event[]): WrittenStep | undefined {
  if (event.type === "run_interrupted" && event.outcome === "canceled") return { cancel: true };
  if (event.type === "run_interrupted" && state.deadline)
    return { wait: formatDuration(state.deadline - state.startedAt) };
  if (event.type !== "request_voted" && event.type !== "request_closed") return undefined;
  const request = known(state.requests, event.request);
  return (stepsByKind[request.kind] as StepOf<Request>)(request, { state, event, before });
}

interface Answered {
  state: RunState;
  event: Extract<Event, { type: "request_voted" | "request_closed" }>;
  before: Event[];
}

type StepOf<Kind extends Request> = (request: Kind, answered: Answered) => WrittenStep | undefined;

const stepsByKind: { [Kind in Request["kind"]]: StepOf<RequestOf<Kind>> } = {
  approval: approvalStep,
  budget: commonStep,
  form: commonStep,
  presence: commonStep,
  question: commonStep,
  recovery: commonStep,
  timer: commonStep,
  elicitation: (request, answered) =>
    request.outcome?.kind === "answered" ? undefined : commonStep(request, answered),
  signal: (request, answered) =>
    request.outcome?.kind === "answered"
      ? { signal: request.task, payload: request.outcome.values }
      : commonStep(request, answered),
  // The scripted model does not fail, and a worker's answer is among the mocks.
  stall(request, answered) {
    if (request.cause === "model") return undefined;
    return request.outcome?.kind === "failed" ? { fail: request.task } : commonStep(request, answered);
  },
  worker: () => undefined,
  // Mocks need no sign-in.
  sign_in: () => undefined,
};

function commonStep({ task, outcome }: Request, { before }: Answered): WrittenStep | undefined {
  if (outcome?.kind === "expired") return { expire: task };
  if (outcome?.kind === "resumed") return { resume: task };
  if (outcome?.kind === "finished") return { finish: task };
  if (outcome?.kind !== "answered") return undefined;
  if (isObject(outcome.values)) return { answer: task, values: outcome.values };
  const told = before.findLast((earlier) => earlier.type === "session_told");
  return { answer: task, text: outcome.text || told?.input.text || "(a file)" };
}

function approvalStep(request: Approval, { state, event, before }: Answered): WrittenStep | undefined {
  const { task } = request;
  const tool = request.holder.of === "call" ? request.permits[0]?.tool : undefined;
  if (event.type === "request_voted") {
    const isEditors = request.replaces && before.at(-1)?.type === "request_opened";
    // A test run's reviewer is not asked in a workflow test.
    return isEditors || request.role === "reviewer"
      ? undefined
      : { approve: task, tool, comment: event.comment };
  }
  const { kind, text: comment } = event.outcome;
  if (kind === "rejected") return { reject: task, tool, comment };
  if (kind === "changes") return { changes: task, tool, comment };
  if (kind === "edited") return { edit: task, ...editOf(state, request), comment };
  return kind === "expired" ? { expire: task, tool } : undefined;
}

function editOf(state: RunState, old: Approval): WrittenStep {
  const edited = [...state.requests.values()].find(
    (request): request is Approval => request.kind === "approval" && request.replaces === old.id,
  );
  const changes = (edited?.permits ?? []).map(({ tool, args }, index) => {
    const changed = Object.entries(args).filter(
      ([name, value]) => !isDeepStrictEqual(value, old.permits[index]?.args[name]),
    );
    return { tool, values: Object.fromEntries(changed) };
  });
  return changes.find(({ values }) => Object.keys(values).length > 0) ?? {};
}
