// What a session does next: close its turn, wait for a person, or take a step.
import { isDeepStrictEqual } from "node:util";
import { bindingsOf } from "../calls/bindings.js";
import { isKnown, lookUp } from "../calls/tool-facts.js";
import type { Decision } from "../decision.js";
import { modelOf } from "../evolve/session.js";
import { known, taskOf } from "../lookup.js";
import { awaitsBudget, shortfallOf } from "../requests/kinds/budget.js";
import type { Session, TaskState } from "../state.js";
import { failTask, onBehalfOf } from "../tasks/ending.js";
import { passRemarks } from "./consultation.js";
import { releaseSession } from "./release.js";
import { progressTurn } from "./turn.js";
import { waitForMessage } from "./waits.js";

/** A consultation has no task and so no task's limits; this bounds its work on one message. */
const CONSULTATION_STEPS = 10;

export function progressSession(decision: Decision, session: Session): void {
  if (session.kind === "consultation") return progressConsultation(decision, session);
  if (!session.assignment || session.step || session.request !== undefined) return;
  const task = taskOf(decision.state, session.assignment);
  onBehalfOf(decision, task, () => {
    if (session.turn) progressTurn(decision, session, session.turn);
    else if (session.assignment?.phase === "stopped" && !session.assignment.owesReply)
      waitForMessage(decision, session);
    else stepForTask(decision, session, task);
  });
}

function isReadyToStep({ state, now }: Decision, session: Session): boolean {
  const isFetching = (name: string): boolean => state.files.get(name)?.status === "fetching";
  return (session.notBefore ?? 0) <= now && !session.inbox.some((input) => input.files?.some(isFetching));
}

function startStep(decision: Decision, session: Session): void {
  const process = decision.turnAt({ kind: "model", name: modelOf(decision.state, session) });
  const step = `s${decision.state.steps.size + 1}`;
  if (process) decision.emit({ type: "session_step_started", session: session.id, step, process });
}

function stepForTask(decision: Decision, session: Session, task: TaskState): void {
  const { state } = decision;
  const { modelTurns } = state.workflow.limits;
  const inFlight = [...state.sessions.values()].filter((other) => other.step && other.assignment).length;
  if (state.allowance.modelTurns + inFlight >= modelTurns) {
    const message = `The run has used all its ${modelTurns} model turns. Raise limits.modelTurns in the workflow if it needs more.`;
    return failTask(decision, task, { kind: "limit", message });
  }
  passRemarks(decision, session);
  if (
    isReadyToStep(decision, session) &&
    !awaitsBudget(decision) &&
    hasToolsListed(decision, session, task)
  ) {
    startStep(decision, session);
  }
}

/** A tool that cannot be reached is left out, and both the model and the thread are told. */
function hasToolsListed(decision: Decision, session: Session, task: TaskState): boolean {
  const lookups = bindingsOf(decision, session.assignment).map(({ tool }) => ({
    tool,
    lookup: lookUp(decision, tool),
  }));
  if (lookups.some(({ lookup }) => !lookup)) return false;
  const missing = lookups.flatMap(({ tool, lookup }) =>
    lookup && !isKnown(lookup) ? [[tool, lookup.unavailable] as const] : [],
  );
  const excluded = Object.fromEntries(missing);
  if (isDeepStrictEqual(Object.keys(excluded), Object.keys(task.excluded ?? {}))) return true;
  decision.emit({ type: "task_tools_excluded", task: task.id, excluded });
  if (!missing.length) return true;
  const text = `Working without ${Object.keys(excluded).join(", ")}. ${[...new Set(Object.values(excluded))].join(" ")}`;
  decision.emit({ type: "run_noticed", text, session: session.id, task: task.id });
  decision.emit({
    type: "session_told",
    session: session.id,
    input: { text: `${text} If the task cannot be done without, fail it and say why.` },
  });
  return true;
}

function progressConsultation(decision: Decision, session: Session): void {
  if (session.isClosed) return;
  if (known(decision.state.requests, session.approval).outcome)
    return releaseSession(decision, session, "The request is closed.");
  if (session.step) return;
  const { turn } = session;
  const hasStepsLeft = session.stepsSinceMessage < CONSULTATION_STEPS;
  if (turn) {
    progressTurn(decision, session, turn);
    const text = `The agent took ${CONSULTATION_STEPS} steps without coming to an answer. Write again to have it go on.`;
    if (!hasStepsLeft && turn.uses.length) decision.emit({ type: "run_noticed", session: session.id, text });
    return;
  }
  const isMidAnswer = session.history.at(-1)?.role !== "assistant" && !session.hasGivenUp;
  const hasWork = session.inbox.length > 0 || (isMidAnswer && hasStepsLeft);
  if (hasWork && isReadyToStep(decision, session) && !shortfallOf(decision)) startStep(decision, session);
}
