// What an executor is handed, read from the state at the moment its effect was logged as started.
import { isDeepStrictEqual } from "node:util";
import type { CallOrder, SessionOrder, StepOrder } from "../ports.js";
import { instructionsFor } from "./agents/briefing.js";
import { offersOf } from "./agents/offers.js";
import { outputFile } from "./agents/outputs.js";
import type { SessionRequested } from "./events.js";
import type { Facts } from "./facts.js";
import { known, taskOf, workflowOf } from "./lookup.js";
import { answersFor } from "./requests/kinds/elicitation.js";
import type { Call, RunState, Session } from "./state.js";

const DEFAULT_CALL_TIMEOUT = 5 * 60_000;

const timeoutOf = (call: Call): number => call.timeout ?? DEFAULT_CALL_TIMEOUT;

export function stepOrderOf(
  state: RunState,
  session: Session,
  facts: Facts,
): Omit<StepOrder, "signal" | "onText"> {
  const notes = session.notes.length ? `Your notes:\n${session.notes.join("\n")}` : undefined;
  return {
    run: state.id,
    environment: state.environment.name,
    model: known(state.steps, session.step?.id).model,
    instructions: instructionsFor(state, session),
    history: [...session.history],
    compaction: session.compaction,
    exact: [session.assignment?.briefing, session.assignment?.plan, notes].filter(Boolean).join("\n\n"),
    offers: offersOf(state, session, facts),
    files: [...state.files.values()].map((file) => ({ ...file })),
    outputFile: (name) => outputFile(state, name),
    knowledge: workflowOf(state, session).knowledge,
  };
}

/** A `call` task's `retries` make a new call, which a server must still be able to tell for the same write. */
function firstInDoubt(state: RunState, call: Call): Call | undefined {
  if (call.session || call.risk === "read") return undefined;
  return taskOf(state, call).calls.find(
    (earlier) =>
      earlier !== call &&
      earlier.isInDoubt &&
      isDeepStrictEqual(earlier.args, call.args) &&
      earlier.tool === call.tool,
  );
}

export function callOrderOf(state: RunState, call: Call): Omit<CallOrder, "signal" | "maySend" | "ask"> {
  return {
    run: state.id,
    initiator: state.initiator.id,
    environment: state.environment.name,
    call: call.id,
    repeats: firstInDoubt(state, call)?.id,
    tool: call.tool,
    args: call.args,
    timeout: timeoutOf(call),
    session: call.serverSession,
    resume:
      call.questionState === undefined
        ? undefined
        : { answers: answersFor(state, call), state: call.questionState || undefined },
  };
}

export function sessionOrderOf(
  state: RunState,
  { server, id, reads }: SessionRequested,
): Omit<SessionOrder, "signal" | "maySend" | "onWait"> {
  return {
    run: state.id,
    initiator: state.initiator.id,
    environment: state.environment.name,
    server,
    session: id,
    reads: reads.map((read) => {
      const call = known(state.calls, read);
      const { tool, args, status } = call;
      return { call: read, tool, args, timeout: timeoutOf(call), hadSucceeded: status === "succeeded" };
    }),
  };
}
