import { startClock, stopClock } from "../clock.js";
import type { CallEvent } from "../events.js";
import { known, ownersOf, serverOf, taskOf } from "../lookup.js";
import type { Call, Clock, Proposal, RunState, TaskState, Whole } from "../state.js";
import { addEntry, changeEntry } from "./entries.js";
import { useOf } from "./session.js";

function clocksOf(state: RunState, call: Call): Clock[] {
  if (call.session) return [state.clock, taskOf(state, call).clock];
  // The default timeout is for agents' work; one that the author set counts every call.
  return state.workflow.limits.timeout === undefined ? [] : [state.clock];
}

export function resumeCallClocks(state: RunState, call: Call): void {
  for (const clock of clocksOf(state, call)) startClock(clock, call.id, state.updatedAt);
}

export function stopCallClocks(state: RunState, call: Call, isLost = false): void {
  for (const clock of clocksOf(state, call)) stopClock(clock, call.id, state.updatedAt, isLost);
}

export function evolveCall(state: RunState, event: CallEvent): void {
  if (event.type === "call_proposed") return propose(state, event.call, event.use);
  if (event.type === "call_certificate_issued") {
    const certificate = { ...event.certificate };
    state.certificates.set(certificate.id, certificate);
    taskOf(state, certificate).certificates.push(certificate);
    return;
  }
  const call = known(state.calls, event.call);
  changeEntry(state, state.entryOfCall.get(call.id)?.key);
  if (call.status === "started") {
    stopCallClocks(state, call, event.type === "call_silent" && event.isLost);
    call.process = undefined;
  }
  if (call.serverSession !== undefined && !isMidQuestion(call, event))
    known(state.serverSessions, serverOf(call)).underWay.delete(call);
  switch (event.type) {
    case "call_cleared": {
      const certificate = known(state.certificates, event.certificate);
      if (certificate.usesLeft !== undefined) certificate.usesLeft--;
      call.certificate = certificate.id;
      call.args = event.args ?? call.args;
      return queue(call);
    }
    case "call_started":
      call.status = "started";
      call.process = event.process;
      call.attempt++;
      call.startedAt ??= state.updatedAt;
      call.notBefore = undefined;
      enterSession(state, call, event.serverSession);
      markAttempted(taskOf(state, call));
      return resumeCallClocks(state, call);
    case "call_asked":
      call.status = "asking";
      call.questions = [];
      call.questionState = event.state ?? "";
      return;
    case "call_silent":
      call.status = event.resendAt === undefined ? "unknown" : "cleared";
      call.reason = event.reason;
      call.isInDoubt = true;
      call.notBefore = event.resendAt;
      call.request = call.questionState = call.evidence = undefined;
      call.questions = [];
      if (!event.isLost) call.silences++;
      return;
    case "call_requeued":
      call.notBefore = event.notBefore;
      // A try that was given up for lost can turn out never to have left.
      if (event.isUnsent && ++call.unsent === call.attempt) call.isInDoubt = undefined;
      call.isConfirmed ??= event.isConfirmed;
      return queue(call);
    case "call_reopened":
      call.status = "awaiting_approval";
      call.resend = event.resend;
      return;
    case "call_left":
      call.status = "unknown";
      call.request = call.notBefore = undefined;
      return;
    case "call_abandoned":
      call.status = "unknown";
      state.unsettledCalls.delete(call);
      return;
    case "call_ended":
      call.status = event.status;
      call.reason = event.reason;
      call.output = event.output;
      call.text = event.text;
      call.isTooLarge = event.isTooLarge;
      call.isOverLimit = event.isOverLimit;
      call.isVerified = event.isVerified;
      call.settledBy = event.settledBy;
      call.isInDoubt ??= event.isInDoubt;
      call.finishedAt = state.updatedAt;
      if (event.status === "denied" && call.session) state.allowance.toolCalls--;
      state.unsettledCalls.delete(call);
  }
}

const isMidQuestion = ({ status }: Call, { type }: CallEvent): boolean =>
  type === "call_asked" || (type === "call_requeued" && status === "asking");

function enterSession(state: RunState, call: Call, id: string | undefined): void {
  call.serverSession = id;
  if (id === undefined) return;
  const session = known(state.serverSessions, serverOf(call));
  session.calls.add(call);
  session.underWay.add(call);
  call.isInFreshSession = session.lostAt !== undefined;
}

function markAttempted(task: TaskState): void {
  for (const one of [task, ...ownersOf(task.group)]) one.attempted = true;
}

function queue(call: Call): void {
  call.status = "cleared";
  call.request = undefined;
}

function newCall(proposal: Proposal, proposedAt: number): Whole<Call> {
  return {
    id: proposal.id,
    task: proposal.task,
    session: proposal.session,
    agent: proposal.agent,
    tool: proposal.tool,
    args: proposal.args,
    risk: proposal.risk,
    isRepeatable: proposal.isRepeatable,
    elicits: proposal.elicits,
    timeout: proposal.timeout,
    verifies: proposal.verifies,
    isMocked: proposal.isMocked,
    as: proposal.as,
    isConfirmed: undefined,
    status: "awaiting_approval",
    questions: [],
    attempt: 0,
    unsent: 0,
    silences: 0,
    proposedAt,
    reason: undefined,
    certificate: undefined,
    request: undefined,
    questionState: undefined,
    isInDoubt: undefined,
    process: undefined,
    serverSession: undefined,
    isInFreshSession: undefined,
    resend: undefined,
    notBefore: undefined,
    output: undefined,
    text: undefined,
    files: undefined,
    isTooLarge: undefined,
    isOverLimit: undefined,
    evidence: undefined,
    isVerified: undefined,
    settledBy: undefined,
    sentAgainBy: undefined,
    sentAnywayBy: undefined,
    startedAt: undefined,
    finishedAt: undefined,
  };
}

function propose(state: RunState, proposal: Proposal, use: string | undefined): void {
  const call = newCall(proposal, state.updatedAt);
  state.calls.set(call.id, call);
  state.unsettledCalls.add(call);
  const task = taskOf(state, call);
  task.calls.push(call);
  if (use === undefined) {
    if (call.verifies) known(state.calls, call.verifies).evidence = call.id;
    else task.call = call.id;
    task.recheck?.reads.push(call);
    return;
  }
  const session = known(state.sessions, call.session);
  useOf(session, use).call = call.id;
  state.allowance.toolCalls++;
  const key = `${session.turn?.step}-calls`;
  const place = { key, session: session.id, task: task.id };
  const entry = state.entries.get(key) ?? addEntry(state, { kind: "calls", calls: [] }, place);
  if (entry.kind === "calls") changeEntry(state, key, { calls: [...entry.calls, call.id] });
  state.entryOfCall.set(call.id, entry);
}
