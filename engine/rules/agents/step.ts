// Taking in what came of a model step.
import { accepted, type BuiltinResult, refuse, type Result, type StepOutcome } from "../commands.js";
import type { Decision } from "../decision.js";
import type { StepEnding } from "../events.js";
import { addFile, objectionToFile } from "../files.js";
import { isEmptyReply, known, taskOf } from "../lookup.js";
import type { Part, RunState, Session, Step } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { isBuiltin } from "./builtins.js";
import { builtinsOf } from "./offers.js";
import { BUSY_MINUTES, retryOf } from "./retries.js";
import { respond } from "./uses.js";
import { stall } from "./waits.js";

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
  const { state } = decision;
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
  else if (outcome.kind === "reply") takeReply({ decision, session, step, end }, outcome);
  else takeFailure({ decision, session, step, end }, outcome);
  if (outcome.isUnpriced) tellOfMissingPrice(decision, session, step);
  return accepted;
}

interface Taking {
  decision: Decision;
  session: Session;
  step: Step;
  end: (ending: StepEnding) => void;
}

type OutcomeOf<Kind extends StepOutcome["kind"]> = Extract<StepOutcome, { kind: Kind }>;

function notice(decision: Decision, { id, assignment }: Session, text: string): void {
  decision.emit({ type: "run_noticed", session: id, task: assignment?.task, text });
}

function takeReply({ decision, session, step, end }: Taking, outcome: OutcomeOf<"reply">): void {
  const { finishReason, unseenImages } = outcome;
  const isCutOff = finishReason === "length" || undefined;
  const raise = `Raise maxOutputTokens under models.${step.model} in threadrun.yml`;
  if (isEmptyReply(outcome.parts)) {
    if (!session.wasEmpty) return end({ parts: [], finishReason, isCutOff });
    const why = isCutOff
      ? `It reached its output limit before its first word. ${raise}, or let it reason less.`
      : "Try again, or run threadrun doctor to see whether it can call tools.";
    const error = `The model "${step.model}" gave two empty replies in a row. ${why}`;
    end({ error, finishReason, isLasting: true });
    return giveUp(decision, session, error, false);
  }
  const parts = withSoundIds(decision.state, step.id, outcome.parts);
  end({ parts, finishReason, isCutOff, unseenImages });
  const unseen = unseenImages?.map(({ name, why }) => `The agent cannot see "${name}": ${why}.`);
  if (unseen) notice(decision, session, unseen.join("\n"));
  if (isCutOff)
    notice(decision, session, `The agent's reply was cut off at the output limit. ${raise} for longer ones.`);
  for (const [index, part] of parts.entries())
    takeBuiltinResult(decision, session, part, outcome.builtinResults[index]);
}

function takeFailure(
  { decision, session, step, end }: Taking,
  outcome: OutcomeOf<"error" | "context_limit">,
): void {
  const { message } = outcome;
  const isBusy = outcome.kind === "error" ? outcome.isBusy : undefined;
  const retry =
    outcome.kind === "error" && retryOf(session, outcome, decision.now, `${decision.state.id} ${step.id}`);
  end({ error: message, isBusy, ...(retry ? { retryAt: retry.at } : { isLasting: true }) });
  if (!retry) {
    const advice = isBusy
      ? ` That has lasted ${BUSY_MINUTES} minutes. Try again later, or check the provider's status and limits.`
      : "";
    giveUp(decision, session, message + advice, outcome.kind === "context_limit");
  } else if (retry.isWorthTelling)
    notice(
      decision,
      session,
      `${message} The run keeps trying for ${BUSY_MINUTES} minutes, and nobody needs to do anything.`,
    );
}

/** Once for each model, at the first step that used tokens. */
function tellOfMissingPrice(decision: Decision, session: Session, step: Step): void {
  const { state, facts } = decision;
  const budgets = [
    state.workflow.limits.cost !== undefined && "this run's cost limit",
    facts.limits.dailyCost !== undefined && "the daily budget",
  ].filter(Boolean);
  if (budgets.length === 0) return;
  for (const other of state.steps.values())
    if (other !== step && other.model === step.model && other.usage?.inputTokens) return;
  const text =
    `No price is known for the model "${step.model}", so ${budgets.join(" and ")} cannot hold it. ` +
    `Set price under models.${step.model} in threadrun.yml, with input and output 0 if it is free.`;
  notice(decision, session, text);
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
  const reason = message.startsWith("The model") ? message : `The model failed: ${message}`;
  if (!task) notice(decision, session, `${reason} Write again to retry.`);
  else if (isContextLimit) failTask(decision, task, { kind: "limit", message });
  else stall(decision, session, "model", reason);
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
  const { file, text, isError, image } = result;
  if (!file) return respond(using, text, isError, image ? [image] : undefined);
  const objection = objectionToFile(decision, file.name, file.blob.size);
  if (objection) return respond(using, objection, true);
  const name = addFile(decision, file, { session: session.id, task: session.assignment?.task });
  respond(using, `Stored as "${name}", and shown in the thread.`);
}
