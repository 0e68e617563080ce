// Taking in what came of a model step.
import { accepted, type BuiltinResult, refuse, type Result, type StepOutcome } from "../commands.js";
import type { Decision } from "../decision.js";
import type { StepEnding } from "../events.js";
import { addFile, objectionToFile } from "../files.js";
import { known, taskOf } from "../lookup.js";
import type { Part, RunState, Session } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { isBuiltin } from "./builtins.js";
import { builtinsOf } from "./offers.js";
import { respond } from "./uses.js";
import { stall } from "./waits.js";

const MAX_MODEL_FAILURES = 4;
/** A step that itself brings its process down would otherwise be taken, and paid for, for ever. */
const MAX_LOSSES = 25;

/** The model's ids are not trusted: one that is reused, or that some provider would refuse, is replaced. */
function withSoundIds(state: RunState, step: string, parts: Part[]): Part[] {
  const taken = new Set<string>();
  return parts.map((part, index) => {
    if (part.type !== "tool") return part;
    let id = /^[\w-]{1,64}$/.test(part.id) ? part.id : `${step}_${index}`;
    for (let again = 0; state.useIds.has(id) || taken.has(id); again++) id = `${step}_${index}_${again}`;
    taken.add(id);
    return { ...part, id };
  });
}

export function takeStepOutcome(decision: Decision, id: string, outcome: StepOutcome): Result {
  const { state, now } = decision;
  const step = state.steps.get(id);
  if (!step || step.usage) return refuse("closed", "The step is settled already.");
  const session = known(state.sessions, step.session);
  const end = (ending: StepEnding): void => {
    const { usage, isEstimated } = outcome;
    decision.emit({
      type: "session_step_ended",
      session: session.id,
      step: id,
      usage,
      isEstimated,
      ...ending,
    });
  };

  // Of a step that was given up, only the cost counts.
  if (session.step?.id !== id) end({});
  else if (outcome.kind === "aborted") end({ error: "Its process stopped." });
  else if (outcome.kind === "compacted")
    end({ compaction: { upTo: outcome.upTo, summary: outcome.summary } });
  else if (outcome.kind === "reply") {
    const parts = withSoundIds(state, id, outcome.parts);
    end({ parts, finishReason: outcome.finishReason });
    for (const [index, part] of parts.entries())
      takeBuiltinResult(decision, session, part, outcome.builtinResults[index]);
  } else {
    const isLasting =
      outcome.kind === "context_limit" || outcome.isLasting || session.failures + 1 >= MAX_MODEL_FAILURES;
    const pause = Math.max(
      1000 * 2 ** session.failures,
      outcome.kind === "error" ? Math.min(outcome.retryAfter ?? 0, 300_000) : 0,
    );
    end({ error: outcome.message, ...(isLasting ? { isLasting } : { retryAt: now + pause }) });
    if (isLasting) giveUp(decision, session, outcome.message, outcome.kind === "context_limit");
  }
  return accepted;
}

export function takeLostStep(decision: Decision, session: Session, step: string): void {
  const isLasting = (session.losses ?? 0) + 1 >= MAX_LOSSES || undefined;
  const error = "Its process stopped.";
  decision.emit({ type: "session_step_ended", session: session.id, step, error, isLost: true, isLasting });
  if (isLasting)
    giveUp(
      decision,
      session,
      `${MAX_LOSSES} tries in a row to ask the model ended without a result; the server's log says why.`,
      false,
    );
}

/** `message` is whole sentences, which name the model. */
function giveUp(decision: Decision, session: Session, message: string, isContextLimit: boolean): void {
  const task = session.assignment && taskOf(decision.state, session.assignment);
  if (!task)
    decision.emit({
      type: "run_noticed",
      session: session.id,
      text: `The model gave no answer: ${message} Write again to retry.`,
    });
  else if (isContextLimit) failTask(decision, task, { kind: "limit", message });
  else stall(decision, session, "model", message);
}

function takeBuiltinResult(
  decision: Decision,
  session: Session,
  part: Part,
  result: BuiltinResult | undefined,
): void {
  if (
    part.type !== "tool" ||
    !result ||
    !isBuiltin(part.name) ||
    !builtinsOf(decision.state, session).includes(part.name)
  )
    return;
  const using = { decision, session, use: part };
  const { file, text, isError } = result;
  if (!file) return respond(using, text, isError);
  const objection = objectionToFile(decision, file.name, file.blob.size);
  if (objection) return respond(using, objection, true);
  const name = addFile(decision, file, { session: session.id, task: session.assignment?.task });
  respond(using, `Stored as "${name}", and shown in the thread.`);
}
