// Working through the tool uses of one reply.
import { offeredName } from "../../workflow/tool-names.js";
import { awaitsListing, bindingsOf } from "../calls/bindings.js";
import { denyAgentsCall, proposeAgentsCall } from "../calls/gateway.js";
import type { Decision } from "../decision.js";
import { agentTaskOf, approvalOf, known, requestOf, taskOf, textIn } from "../lookup.js";
import type { RunState, Session, Turn, Use } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { type Builtin, isBuiltin, parseInput } from "./builtins.js";
import { finishTask, giveVerdict } from "./finish.js";
import { delegate, returnToParent, transfer } from "./handoff.js";
import { builtinsOf } from "./offers.js";
import { requestApproval } from "./plan.js";
import { listTasks, readHistory } from "./recall.js";
import { proposeWorkflow } from "./start-workflow.js";
import { type InUse, respond, type Using } from "./uses.js";
import { ask, hasNews, settleWait, sleep, stall, waitForMessage } from "./waits.js";

/** A handler answers the use, sets it waiting, or returns the error that the model is told. */
type Handler<Name extends Builtin> = (using: Using<Name>) => string | void;

const handlers: { [Name in Builtin]?: Handler<Name> } = {
  ask,
  sleep,
  request_approval: requestApproval,
  start_workflow: proposeWorkflow,
  delegate,
  transfer,
  finish_task: finishTask,
  give_verdict: giveVerdict,
  list_tasks: (using) => respond(using, listTasks(using.decision, using.input)),
  read_history: (using) => respond(using, readHistory(using.decision, using.session, using.input)),
  note(using) {
    using.decision.emit({ type: "session_noted", session: using.session.id, text: using.input.text });
    respond(using, "Noted.");
  },
};

/** These end the agent's part in the task, so they wait until the rest of their reply is settled. */
const closers = new Set<string>(["finish_task", "give_verdict", "transfer"]);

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
  if (turn.uses.some(({ call }) => state.calls.get(call ?? "")?.isOverLimit))
    failTask(decision, taskOf(state, session.assignment), { kind: "limit", message: callLimitOf(state) });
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
  const using = { decision, session, use };
  if (request) return settleWait(using, request);
  if (session.assignment?.phase === "stopped") return respond(using, "Not done: a person stopped you.", true);
  const error = isBuiltin(use.name) ? useBuiltin(using, use.name) : useTool(using);
  if (error) respond(using, error, true);
}

function useBuiltin<Name extends Builtin>({ decision, session, use }: InUse, name: Name): string | void {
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

function useTool(using: InUse): void {
  const { decision, session, use } = using;
  const { state } = decision;
  const task = taskOf(state, session.assignment ?? approvalOf(state, session.approval));
  const bindings = bindingsOf(decision, session.assignment);
  if (awaitsListing(decision, bindings)) return;
  const binding = bindings.find(({ tool }) => offeredName(tool) === use.name);
  if (!binding) {
    const allowed = bindings.map(({ tool }) => offeredName(tool)).join(", ") || "none";
    const reason = `The tool is not bound to this task. Its MCP tools are: ${allowed}.`;
    denyAgentsCall(using, task, use.name.slice(0, 200).replace("__", "."), { reason });
  } else if (state.allowance.toolCalls >= state.workflow.limits.toolCalls)
    denyAgentsCall(using, task, binding.tool, { reason: callLimitOf(state), isOverLimit: true });
  else proposeAgentsCall(using, task, binding);
}

function followPlainReply(decision: Decision, session: Session, { parts, uses, isCutOff }: Turn): void {
  const { assignment } = session;
  if (!assignment || assignment.phase === "stopped" || hasNews(session)) return;
  const text = textIn(parts);
  if (session.kind === "delegate" && text.trim())
    return returnToParent(decision, session, isCutOff ? `${text}\n\n[Cut off at the output limit.]` : text);
  const tell = (words: string): void =>
    decision.emit({ type: "session_told", session: session.id, input: { text: words } });
  const task = agentTaskOf(decision.state, assignment);
  const isConversing = task?.interactive && !assignment.isFinishing;
  const isWordless = !text.trim();
  if ((!isConversing || isWordless) && assignment.phase !== "reminded") {
    decision.emit({ type: "session_steered", session: session.id, change: { isReminded: true } });
    if (!task) tell("Call give_verdict to end your review.");
    else if (isConversing)
      tell(
        uses.length
          ? "Nobody has seen that summary. Say it in words."
          : "Your reply was empty. Answer in words.",
      );
    else tell("If the task is over, call finish_task. If you need something from people, call ask.");
  } else if (task) waitForMessage(decision, session);
  else {
    tell("Give your verdict now, with give_verdict.");
    stall(decision, session, "verdict", "The reviewing agent gave no verdict.");
  }
}
