import { isObject } from "../workflow/json.js";
import { splitTool } from "../workflow/tool-names.js";
import type { AgentTask, Workflow } from "../workflow/types.js";
import type {
  Approval,
  Call,
  Part,
  Request,
  RunState,
  Session,
  TaskGroup,
  TaskState,
  Usage,
} from "./state.js";

export const MAIN = "main";

/** For ids that the log itself made: a miss is a fault in the rules, not bad input. */
export function known<Value>(items: Map<string, Value>, id: string | undefined): Value {
  const item = id === undefined ? undefined : items.get(id);
  if (item === undefined) throw new Error(`The run's log refers to "${id}", which it never made.`);
  return item;
}

export const requestOf = (state: RunState, holder: { request?: string }): Request | undefined =>
  holder.request === undefined ? undefined : state.requests.get(holder.request);

export function openRequestOf(state: RunState, holder: { request?: string }): Request | undefined {
  const request = requestOf(state, holder);
  return request?.outcome ? undefined : request;
}

/** For an id that the log gives as an approval's. */
export const approvalOf = (state: RunState, id: string | undefined): Approval =>
  known(state.requests, id) as Approval;

/** The task that a call, a request, a permit or an assignment belongs to. */
export const taskOf = (state: RunState, part: { task?: string } | undefined): TaskState =>
  known(state.tasks, part?.task);

export const taskNamed = (group: TaskGroup | undefined, name: string): TaskState | undefined =>
  group && (group.tasks.get(name) ?? taskNamed(group.outer, name));

/** The tasks that a group is a part of, the nearest first. */
export const ownersOf = ({ owner }: Pick<TaskGroup, "owner">): TaskState[] =>
  owner ? [owner, ...ownersOf(owner.group)] : [];

/** The workflow's own tasks and its `finally`, in the order of the run card. */
export const topTasksOf = ({ groups }: RunState): TaskState[] =>
  groups.flatMap(({ tasks }) => [...tasks.values()]);

export const hasFailed = ({ status, definition }: TaskState): boolean =>
  status === "failed" && !definition.optional;

export const hasFailedPart = ({ failing }: TaskState): boolean => Boolean(failing?.size);

/** Whether the task is being ended from outside, so that nothing more is to be begun for it. */
export const isBeingCutShort = (state: RunState, task: TaskState): boolean =>
  !task.isFinally && (state.interruption !== undefined || ownersOf(task.group).some(({ halt }) => halt));

export const isAssigned = (state: RunState, task: TaskState): boolean =>
  state.sessions.get(task.session ?? "")?.assignment?.task === task.id;

/** Undefined for a review, and for a session that works on no task. */
export function agentTaskOf(state: RunState, part: { task?: string } | undefined): AgentTask | undefined {
  const definition = state.tasks.get(part?.task ?? "")?.definition;
  return definition?.kind === "agent" ? definition : undefined;
}

/** The session in whose thread this one's messages appear. */
export function threadOf(state: RunState, id: string | undefined): string {
  const session = known(state.sessions, id ?? MAIN);
  return session.kind === "delegate" ? threadOf(state, session.parent) : session.id;
}

/** The session that does this one's work at present: itself, or the sub-agent it delegated to. */
export function speakerOf(state: RunState, session: Session): Session {
  const delegate = session.turn?.uses.find((use) => use.delegate && !use.reply)?.delegate;
  return delegate ? speakerOf(state, known(state.sessions, delegate)) : session;
}

export const earlierThan = ({ needs, after }: TaskState): TaskState[] => [...needs, ...after];

export const isInBranch = ({ session }: TaskState): boolean => session !== undefined && session !== MAIN;

export function reachedFrom(start: TaskState, next: (task: TaskState) => TaskState[]): Set<TaskState> {
  const reached = new Set([start]);
  for (const task of reached) for (const other of next(task)) reached.add(other);
  return reached;
}

export const serverOf = ({ tool }: Call): string => splitTool(tool).server;

/** Whether the call has reached its tool, or may have. */
export const wasSent = ({ attempt, unsent }: Call): boolean => attempt > unsent;

/** Whether the call is cleared, and waits neither for a time nor for a person. */
export const isDue = (state: RunState, call: Call, now: number): boolean =>
  call.status === "cleared" && (call.notBefore ?? 0) <= now && !openRequestOf(state, call);

export const hasOutlivedTask = (state: RunState, call: Call): boolean =>
  taskOf(state, call).status !== "in_progress";

/** Whether the task that `reader` knows by this name has ended. */
export function hasEnded(reader: TaskState, name: string): boolean {
  const task = taskNamed(reader.group, name);
  return task !== undefined && isFinal(task);
}

export const isFinal = ({ status }: TaskState): boolean => status !== "pending" && status !== "in_progress";

/**
 * A skip that came from upstream passes through an optional task too: otherwise an optional step
 * behind a rejected approval would let everything after it run.
 */
export function holdsBack(task: TaskState): boolean {
  if (task.status === "failed") return !task.definition.optional;
  return task.skipped === "upstream" || task.skipped === "ending";
}

/** What people are shown of a reply: its text, and then each note as a paragraph. */
export function textIn(parts: Part[]): string {
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const notes = parts.flatMap((part) => (part.type === "reasoning" && part.isNote ? part.text : []));
  return [text, ...notes].filter(Boolean).join("\n\n");
}

export const isEmptyReply = (parts: Part[]): boolean =>
  !textIn(parts).trim() && parts.every(({ type }) => type !== "tool");

/** Settled and estimated together. */
export function totalUsage({ settled, estimated }: RunState["usage"]): Usage {
  return {
    inputTokens: settled.inputTokens + estimated.inputTokens,
    outputTokens: settled.outputTokens + estimated.outputTokens,
    cachedTokens: settled.cachedTokens + estimated.cachedTokens,
    cost: settled.cost + estimated.cost,
  };
}

export const tokensOf = (usage: Usage): number => usage.inputTokens + usage.outputTokens;

/** The id of the first of the linked runs, which may be this one. */
export const firstRunOf = ({ id, link }: RunState): string => link?.conversation ?? id;

/** The start of the run's inputs, which tells runs of one workflow apart. `names` are people's, by id. */
export function briefOf({ workflow, inputs }: RunState, names?: ReadonlyMap<unknown, string>): string {
  return Object.keys(workflow.inputs)
    .slice(0, 4)
    .flatMap((name) => {
      const value = inputs[name];
      return value === undefined || value === null || Array.isArray(value) || isObject(value)
        ? []
        : `${name}: ${(names?.get(value) ?? String(value)).slice(0, 100)}`;
    })
    .join(", ");
}

/** The calls that the run still asks about, which it does past its end too. */
export const callsInDoubt = ({ openRequests, calls }: RunState): Call[] =>
  [...openRequests].flatMap((request) =>
    request.kind === "recovery" && !request.isHeld ? known(calls, request.call) : [],
  );

export const hasMocks = ({ test }: RunState): boolean => Object.keys(test?.mocks ?? {}).length > 0;

/** Whether a call, a model step or a session's opening is in flight: in that process, or without one in any. */
export const isWorking = ({ inFlight }: RunState, where?: string): boolean =>
  where === undefined ? inFlight.size > 0 : inFlight.has(where);

/** Whether nothing can change any more what `reader` finds at this path. */
export function isSettled(reader: TaskState, [variable, key]: string[]): boolean {
  if (variable === "tasks") return key !== undefined && hasEnded(reader, key);
  const { unknown = [] } = reader.group;
  if (variable !== "inputs") return !unknown.includes(variable ?? "");
  return !unknown.some((name) => (key === undefined ? name.startsWith("inputs.") : name === `inputs.${key}`));
}

/** The workflow in which the session's task is written, which may be an inner one. */
export const workflowOf = (state: RunState, { assignment }: Session): Workflow =>
  state.tasks.get(assignment?.task ?? "")?.group.workflow ?? state.workflow;

/** Whether it began with no person at hand. */
export const isUnattended = ({ source }: RunState): boolean => source === "schedule" || source === "event";
