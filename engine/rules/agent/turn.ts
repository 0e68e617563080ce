// Working through the tool uses of one reply.
import { offeredName } from "../../workflow/tool-names.js";
import { bindingsOf } from "../calls/bindings.js";
import { denyAgentsCall, proposeAgentsCall } from "../calls/gateway.js";
import type { Decision } from "../decision.js";
import { known, requestOf, textIn } from "../lookup.js";
import { only } from "../people.js";
import { openRequest } from "../requests/requests.js";
import type { RunState, Session, Terms, Turn, Use } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { type Builtin, type InputOf, isBuiltin, parseInput } from "./builtins.js";
import { finishTask, giveVerdict } from "./finish.js";
import { delegate, returnToParent, transfer } from "./handoff.js";
import { builtinsOf } from "./offers.js";
import { requestApproval } from "./plan.js";
import { listTasks, readHistory } from "./recall.js";
import { ask, settleWait, sleep } from "./waits.js";

/** One use of a built-in tool, with its arguments checked. */
export interface Using<Name extends Builtin> {
  decision: Decision;
  session: Session;
  use: Use;
  input: InputOf<Name>;
}

/** A handler answers the use, sets it waiting, or returns the error that the model is told. */
type Handler<Name extends Builtin> = (using: Using<Name>) => string | void;

const handlers: { [Name in Builtin]?: Handler<Name> } = {
  ask,
  sleep,
  request_approval: requestApproval,
  delegate,
  transfer,
  finish_task: finishTask,
  give_verdict: giveVerdict,
  list_tasks: ({ decision, session, use, input }) =>
    answer(decision, session, use, listTasks(decision, input)),
  read_history: ({ decision, session, use, input }) =>
    answer(decision, session, use, readHistory(decision, session, input)),
  note: ({ decision, session, use, input }) => {
    decision.emit({ type: "session_noted", session: session.id, text: input.text });
    answer(decision, session, use, "Noted.");
  },
};

/** These end the agent's part in the task, so they wait until the rest of their reply is settled. */
const closers = new Set<string>(["finish_task", "give_verdict", "transfer"]);

export function answer(
  decision: Decision,
  session: Session,
  use: { id: string },
  text: string,
  isError?: boolean,
): void {
  decision.emit({ type: "session_use_answered", session: session.id, use: use.id, text, isError });
}

const isSettled = (state: RunState, use: Use): boolean =>
  use.call === undefined ? use.reply !== undefined : known(state.calls, use.call).finishedAt !== undefined;

export function progressTurn(decision: Decision, session: Session, turn: Turn): void {
  const { state } = decision;
  const others = turn.uses.filter((use) => !closers.has(use.name));
  for (const uses of [others, turn.uses]) {
    for (const use of uses)
      if (session.turn === turn && !isSettled(state, use)) progressUse(decision, session, use);
    if (session.turn !== turn || !uses.every((use) => isSettled(state, use))) return;
  }
  decision.emit({ type: "session_turn_closed", session: session.id });
  if (!session.assignment) return;
  const overLimit = turn.uses.find((use) => state.calls.get(use.call ?? "")?.reason === callLimitOf(state));
  if (overLimit)
    failTask(decision, known(state.tasks, session.assignment.task), {
      kind: "limit",
      message: callLimitOf(state),
    });
  else if (isPlain(state, session, turn)) followPlainReply(decision, session, turn);
}

/** A reply that did nothing. Calling `finish_task` where it is not offered would otherwise go on until the turns ran out. */
const isPlain = (state: RunState, session: Session, { uses }: Turn): boolean =>
  uses.every(({ name }) => name === "finish_task" && !builtinsOf(state, session).includes(name));

const callLimitOf = ({ workflow }: RunState): string =>
  `The run has used all its ${workflow.limits.toolCalls} tool calls. Raise limits.toolCalls in the workflow if it needs more.`;

function progressUse(decision: Decision, session: Session, use: Use): void {
  if (use.call !== undefined || use.delegate !== undefined) return;
  const request = requestOf(decision.state, use);
  if (request) return settleWait(decision, session, use, request);
  if (session.assignment?.isStopped)
    return answer(decision, session, use, "Not done: a person stopped you.", true);
  if (!isBuiltin(use.name)) return useTool(decision, session, use);
  const error = useBuiltin(decision, session, use, use.name);
  if (error) answer(decision, session, use, error, true);
}

function useBuiltin<Name extends Builtin>(
  decision: Decision,
  session: Session,
  use: Use,
  name: Name,
): string | void {
  const offered = builtinsOf(decision.state, session);
  // A handoff that is not offered is a route error, which its handler records.
  const isHandoff = session.assignment && (name === "transfer" || name === "delegate");
  if (!offered.includes(name) && !isHandoff) {
    const isEarly = name === "finish_task" && offered.includes("ask");
    return isEarly
      ? "This task ends when a person presses Finish run. Reply in words, and wait."
      : `${name} is not available here.`;
  }
  const input = parseInput(name, use.input);
  if (typeof input === "string") return input;
  const handler: Handler<Name> | undefined = handlers[name];
  return handler ? handler({ decision, session, use, input }) : `${name} gave no result.`;
}

function useTool(decision: Decision, session: Session, use: Use): void {
  const { state } = decision;
  const task = known(state.tasks, session.assignment?.task ?? known(state.requests, session.approval).task);
  const bindings = bindingsOf(state, session.assignment);
  const binding = bindings.find(({ tool }) => offeredName(tool) === use.name);
  if (!binding) {
    const allowed = bindings.map(({ tool }) => offeredName(tool)).join(", ") || "none";
    const tool = use.name.slice(0, 200).replace("__", ".");
    denyAgentsCall(
      decision,
      session,
      task.id,
      use,
      tool,
      `The tool is not bound to this task. Its MCP tools are: ${allowed}.`,
    );
  } else if (state.allowance.toolCalls >= state.workflow.limits.toolCalls) {
    denyAgentsCall(decision, session, task.id, use, binding.tool, callLimitOf(state));
  } else proposeAgentsCall(decision, session, task, binding, use);
}

function followPlainReply(decision: Decision, session: Session, { parts, uses }: Turn): void {
  const { assignment } = session;
  if (!assignment || session.inbox.some((input) => input.from)) return;
  const task = known(decision.state.tasks, assignment.task).definition;
  const text = textIn(parts);
  if (session.kind === "delegate" && text.trim()) return returnToParent(decision, session, text);

  const isConversing = task.kind === "agent" && task.interactive && !assignment.isFinishing;
  const isWordless = uses.length > 0 && !text.trim();
  if ((!isConversing || isWordless) && !assignment.isReminded) {
    const reminder =
      task.kind === "review"
        ? "Call give_verdict to end your review."
        : isConversing
          ? "Nobody has seen that summary. Say it in words."
          : "If the task is over, call finish_task. If you need something from people, call ask.";
    decision.emit({ type: "session_steered", session: session.id, change: { isReminded: true } });
    decision.emit({ type: "session_told", session: session.id, input: { text: reminder } });
  } else if (task.kind === "review") {
    decision.emit({
      type: "session_told",
      session: session.id,
      input: { text: "Give your verdict now, with give_verdict." },
    });
    stall(decision, session, "verdict", "The reviewing agent gave no verdict.");
  } else waitForMessage(decision, session);
}

function waitBetweenTurns(decision: Decision, session: Session, terms: Terms): void {
  const holder = { of: "session", session: session.id } as const;
  openRequest(decision, terms, {
    holder,
    task: session.assignment?.task,
    session: session.id,
    who: only(decision.state.initiator.id),
  });
}

/** Whether Finish run is offered while this session waits for a reply. */
export function canFinish({ tasks }: RunState, session: Session): true | undefined {
  const task = known(tasks, session.assignment?.task).definition;
  return (task.kind === "agent" && task.interactive && session.kind !== "delegate") || undefined;
}

export function waitForMessage(decision: Decision, session: Session): void {
  waitBetweenTurns(decision, session, { kind: "question", canFinish: canFinish(decision.state, session) });
}

export function stall(
  decision: Decision,
  session: Session,
  cause: "model" | "verdict",
  reason: string,
): void {
  waitBetweenTurns(decision, session, { kind: "stall", cause, reason });
}
