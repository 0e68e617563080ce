import { CUT_OFF, inputAsMessage, replyTo } from "../agents/wording.js";
import { resetClock, startClock, stopClock } from "../clock.js";
import type { SessionEvent, StepEnding } from "../events.js";
import { approvalOf, isEmptyReply, known, taskOf, textIn } from "../lookup.js";
import type { Clock, Input, RunState, Session, SessionOpening, Use } from "../state.js";
import { addEntry, changeEntry } from "./entries.js";

export function newSession(opening: SessionOpening): Session {
  return { ...opening, history: [], notes: [], inbox: [], failures: 0, stepsSinceMessage: 0 };
}

export function useOf(session: Session, id: string): Use {
  const use = session.turn?.uses.find((candidate) => candidate.id === id);
  if (!use) throw new Error(`Session ${session.id} has no tool use "${id}".`);
  return use;
}

const heldKey = ({ message }: Input): string | undefined => message && `held-${message}`;

const clocksOf = (state: RunState, task: string | undefined): Clock[] =>
  task === undefined ? [] : [state.clock, known(state.tasks, task).clock];

export function evolveSession(state: RunState, event: SessionEvent): void {
  if (event.type === "session_opened") return open(state, event);
  const session = known(state.sessions, event.session);
  switch (event.type) {
    case "session_assigned":
      session.assignment = { ...event.assignment, phase: "working" };
      // In a chat the mention is what the model has to answer, so it stays last.
      session.inbox.splice(state.chat ? 0 : Infinity, 0, { text: event.assignment.briefing });
      session.failures = 0;
      if (session.kind !== "delegate") known(state.tasks, event.assignment.task).session = session.id;
      return;
    case "session_steered": {
      const { isReminded, isStopped, ...change } = event.change;
      const phase = isStopped ? "stopped" : isReminded ? "reminded" : "working";
      if (session.assignment)
        Object.assign(session.assignment, change, (isStopped ?? isReminded) !== undefined && { phase });
      return;
    }
    case "session_closed":
    case "session_released":
      for (const input of session.inbox) changeEntry(state, heldKey(input), { state: "unheard" });
      // What a branch found is for whoever works here next; the rest was meant for the task that ended.
      session.inbox = session.inbox.filter((input) => input.isLasting);
      session.assignment = session.notBefore = session.busy = session.wasEmpty = undefined;
      session.isClosed = event.type === "session_closed";
      return;
    case "session_told":
      return tell(state, session, event);
    case "session_noted":
      session.notes.push(event.text);
      return;
    case "session_handed_off":
      state.handoffs.push({ ...event.handoff, session: session.id, at: state.updatedAt });
      return;
    case "session_step_started":
      return startStep(state, session, event.step, event.process);
    case "session_step_ended":
      return endStep(state, session, event.step, event);
    case "session_use_answered":
      useOf(session, event.use).reply = { text: event.text, isError: event.isError, files: event.files };
      return;
    case "session_turn_closed": {
      const { parts = [], uses = [], isCutOff } = session.turn ?? {};
      if (parts.length) session.history.push({ role: "assistant", parts });
      if (uses.length)
        session.history.push({ role: "tool", replies: uses.map((use) => replyTo(state, use)) });
      if (isCutOff) session.history.push({ role: "user", text: CUT_OFF });
      session.turn = undefined;
    }
  }
}

function open(state: RunState, event: Extract<SessionEvent, { type: "session_opened" }>): void {
  const { session: id, name, kind, parent, approval, use } = event;
  const session = newSession({ id, name, kind, parent, approval });
  const source = known(state.sessions, parent);
  state.sessions.set(id, session);
  if (use !== undefined) useOf(source, use).delegate = id;
  else
    Object.assign(session, {
      history: [...source.history],
      notes: [...source.notes],
      compaction: source.compaction,
      heardOf: source.heardOf && new Set(source.heardOf),
    });
  if (approval !== undefined) approvalOf(state, approval).consultation = id;
  changeEntry(state, approval);
}

function tell(
  state: RunState,
  session: Session,
  event: Extract<SessionEvent, { type: "session_told" }>,
): void {
  const { input } = event;
  const task = session.assignment?.task;
  for (const above of input.earlier ?? []) tell(state, session, { ...event, input: above, isHeld: false });
  if (input.ts) state.threadHeard.add(input.ts);
  session.inbox.push(input);
  if (input.about) (session.heardOf ??= new Set()).add(input.about);
  if (input.from ?? input.quoted) state.heard.push(input);
  if (input.from) session.stepsSinceMessage = 0;
  if (session.kind === "consultation") Object.assign(session, { failures: 0, hasGivenUp: false });
  if (event.isHeld && input.from) {
    const place = { key: heldKey(input), session: session.id, task };
    addEntry(state, { kind: "held", from: input.from, state: "held" }, place);
  }
  if (!event.renews) return;
  state.allowance = { modelTurns: 0, toolCalls: 0 };
  for (const clock of clocksOf(state, task)) resetClock(clock, state.updatedAt);
}

/** A task's model holds for the agent that it starts with, and a sub-agent's own after a handoff. */
export function modelOf(state: RunState, { assignment, parent }: Session): string {
  // A consultation gets the waiting session's history, so it gets the model that has seen it.
  if (!assignment)
    return [...state.steps.values()].findLast(({ session }) => session === parent)?.model ?? "default";
  const { definition: task, group } = taskOf(state, assignment);
  const ofTask = "model" in task ? task.model : undefined;
  const ofAgent = group.workflow.agents[assignment.agent ?? ""]?.model;
  return (assignment.isHandedOff ? (ofAgent ?? ofTask) : (ofTask ?? ofAgent)) ?? "default";
}

function startStep(state: RunState, session: Session, id: string, process: string): void {
  const startedAt = state.updatedAt;
  const { task, agent } = session.assignment ?? {};
  for (const input of session.inbox.splice(0)) {
    session.history.push(inputAsMessage(state, input));
    changeEntry(state, heldKey(input), { state: "given" });
  }
  // A wait for its turn is no time in which the provider refused it.
  const { busy } = session;
  if (busy && startedAt > busy.until)
    session.busy = { ...busy, since: busy.since + startedAt - busy.until, until: startedAt };
  session.step = { id, process, startedAt };
  session.notBefore = undefined;
  state.steps.set(id, { id, session: session.id, task, agent, model: modelOf(state, session), startedAt });
  for (const clock of clocksOf(state, task)) startClock(clock, id, startedAt);
  const place = { key: id, session: session.id, task };
  addEntry(state, { kind: "reply", step: id, text: "", state: "writing", agent }, place);
}

function countFailure(session: Session, { retryAt, isBusy, isLost }: StepEnding, now: number): void {
  const { since = now, tries = 0 } = session.busy ?? {};
  if (retryAt === undefined) session.busy = isLost ? session.busy : undefined;
  else if (isBusy) session.busy = { since, tries: tries + 1, until: retryAt };
  else session.failures++;
}

function endStep(state: RunState, session: Session, id: string, ending: StepEnding): void {
  const { usage, isEstimated, finishReason, error, parts, stoppedText } = ending;
  const step = known(state.steps, id);
  if (usage) {
    Object.assign(step, { usage, isEstimated });
    const total = state.usage[isEstimated ? "estimated" : "settled"];
    for (const key of ["inputTokens", "outputTokens", "cachedTokens", "cost"] as const)
      total[key] += usage[key];
  }
  // An aborted step reports its usage after the session has moved on.
  if (session.step?.id !== id) return;

  session.step = undefined;
  Object.assign(step, { finishedAt: state.updatedAt, finishReason, error });
  for (const clock of clocksOf(state, step.task))
    stopClock(clock, id, state.updatedAt, ending.isLost || ending.isBusy);
  for (const { name, why } of ending.unseenImages ?? []) {
    const file = known(state.files, name);
    file.unseen = [...(file.unseen ?? []), { model: step.model, why }];
  }
  session.compaction = ending.compaction ?? session.compaction;
  session.notBefore = ending.retryAt;
  countFailure(session, ending, state.updatedAt);
  session.losses = ending.isLost && !ending.isLasting ? (session.losses ?? 0) + 1 : undefined;
  session.hasGivenUp = ending.isLasting;
  if (stoppedText) {
    session.history.push({ role: "assistant", parts: [{ type: "text", text: stoppedText }] });
    return changeEntry(state, id, { state: "stopped", text: stoppedText });
  }
  if (!parts) return changeEntry(state, id, { state: "abandoned" });

  const uses = parts.flatMap((part) =>
    part.type === "tool" ? { id: part.id, name: part.name, input: part.input } : [],
  );
  for (const use of uses) state.useIds.add(use.id);
  session.turn = { step: id, parts, uses, isCutOff: ending.isCutOff };
  session.wasEmpty = isEmptyReply(parts);
  session.failures = 0;
  session.stepsSinceMessage++;
  if (session.assignment) {
    state.allowance.modelTurns++;
    session.assignment.owesReply = undefined;
    const hasActed = uses.some(({ name }) => name !== "finish_task");
    if (hasActed && session.assignment.phase === "reminded") session.assignment.phase = "working";
  }
  changeEntry(state, id, { state: "written", text: textIn(parts) });
}
