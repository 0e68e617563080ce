// How an agent waits: for an answer, for a time, or for someone to continue it.
import { objectionToFields } from "../../workflow/fields/field-schemas.js";
import { schemaOf } from "../../workflow/fields/fields.js";
import { parseDuration, parseMoment } from "../../workflow/time.js";
import type { Fields } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { agentTaskOf, approvalOf } from "../lookup.js";
import { openRequest } from "../requests/requests.js";
import { isAuthorsFault } from "../scope.js";
import type { Request, RunState, Session, Terms } from "../state.js";
import { settlePlan } from "./plan.js";
import { heldByUse, type InUse, isPutOff, NOT_ASKED, respond, type Using } from "./uses.js";

const LONGEST_SLEEP = 366 * 24 * 3600_000;

const SILENCE = 24 * 3600_000;

/** A chat does not wait for ever for people to write. */
const silentAt = ({ state, now }: Decision, terms: Terms): number | undefined =>
  state.chat && "canFinish" in terms ? now + SILENCE : undefined;

function waitBetweenTurns(decision: Decision, { id: session, assignment }: Session, terms: Terms): void {
  const holder = { of: "session", session } as const;
  openRequest(decision, terms, {
    holder,
    task: assignment?.task,
    session,
    silentAt: silentAt(decision, terms),
  });
}

/** Whether Finish run is offered while this session waits for a reply. */
const canFinish = (state: RunState, session: Session): true | undefined =>
  (agentTaskOf(state, session.assignment)?.interactive && session.kind !== "delegate") || undefined;

/** Whether a person's message or an event has come since its last step began. */
export const hasNews = ({ inbox }: Session): boolean => inbox.some(({ from, quoted }) => from ?? quoted);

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

function wait(using: InUse, terms: Terms, deadline?: number): string | void {
  const isWaiting = using.session.turn?.uses.some(
    ({ request, name }) => request !== undefined && name !== "request_approval",
  );
  if (isWaiting) return "You can wait for only one thing in a reply. Use this again once the other is over.";
  openRequest(using.decision, terms, {
    ...heldByUse(using),
    deadline,
    silentAt: silentAt(using.decision, terms),
  });
}

export function ask(using: Using<"ask">): string | void {
  if (isPutOff(using.decision, using.session)) return NOT_ASKED;
  const { draft, suggestions, choices } = using.input;
  // The question goes first, since a card shows only the start of a long text.
  const question = [using.input.question, draft].filter(Boolean).join("\n\n");
  const fields = (using.input.fields ?? {}) as Fields;
  const ending = { canFinish: canFinish(using.decision.state, using.session) };
  if (Object.keys(fields).length)
    return (
      objectionToFields(fields) ??
      wait(using, { kind: "form", prompt: question, schema: schemaOf(fields), ...ending })
    );
  const replies = choices?.length
    ? { choices: [...new Set(choices)] }
    : { suggestions: suggestions && [...new Set(suggestions)] };
  return wait(using, { kind: "question", text: question, ...replies, ...ending });
}

export function sleep(using: Using<"sleep">): string | void {
  const { decision, session, input } = using;
  const { now, facts } = decision;
  if ((input.for === undefined) === (input.until === undefined)) return "Give either for or until.";
  if (hasNews(session)) return respond(using, "Not slept: a message has come. It follows.");
  try {
    const deadline =
      input.for === undefined
        ? parseMoment(input.until ?? "", now, facts.timezone)
        : now + parseDuration(input.for);
    return deadline > now + LONGEST_SLEEP
      ? "You can sleep for a year at most."
      : wait(using, { kind: "timer", isSleep: true }, deadline);
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    return error.message;
  }
}

export function settleWait(using: InUse, request: Request): void {
  const { outcome } = request;
  if (!outcome) return;
  if (outcome.kind === "withdrawn") return respond(using, `This was withdrawn. ${outcome.text ?? ""}`, true);
  if (using.use.name === "request_approval")
    return settlePlan(using, approvalOf(using.decision.state, request.id), outcome);
  const time = `It is now ${new Date(using.decision.now).toISOString()}.`;
  const name = outcome.by?.name;
  if (using.use.name !== "sleep") respond(using, `${name} replied. Their message follows.`);
  else if (name) respond(using, `${name} woke you early. ${time} Their message follows.`);
  else respond(using, outcome.kind === "resumed" ? `An event woke you early. ${time} It follows.` : time);
}
