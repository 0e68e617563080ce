// What the people and the time of a test do to its run.
import { isParticipant, noSuchRun } from "../rules/access.js";
import type { Answer, Result } from "../rules/commands.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import { answersTo } from "../rules/requests/rights.js";
import type { Request } from "../rules/state.js";
import type { Path } from "../workflow/json.js";
import { type Rehearsal, Stuck } from "./rehearsal.js";
import { type AnswerVerb, answerVerbs, type Step } from "./schema.js";

type Verb = AnswerVerb | "raise";

const wanted: Record<Verb | "expire", string> = {
  approve: "approval",
  reject: "approval",
  changes: "approval that takes changes",
  edit: "approval with editable arguments",
  reassign: "approval that can be reassigned",
  answer: "question or form",
  signal: "signal",
  resume: "Resume",
  finish: "Finish run",
  decline: "answer to a tool's question",
  happened: "recovery",
  not_happened: "recovery that takes this answer",
  resend: "recovery that takes Send again",
  send_anyway: "call that is held after a lost session",
  fail: "recovery that takes Fail task",
  raise: "budget",
  expire: "request with a deadline",
};

export function takeStep(rehearsal: Rehearsal, step: Step, path: Path): void {
  const { cast, state } = rehearsal;

  function awaitRequest(verb: keyof typeof wanted, fits: (request: Request) => boolean): Request {
    const isAbout = (request: Request): boolean =>
      (verb === "raise" || request.task === step[verb]) &&
      (!step.tool ||
        ruleOf(request)
          .shownCalls?.(state, request)
          .some(({ tool }) => tool === step.tool) === true);
    const request = rehearsal.skipWaits(() =>
      [...state.openRequests].find((open) => isAbout(open) && fits(open)),
    );
    if (request) return request;
    const waiter = verb === "raise" ? "The run" : `The task "${step[verb]}"`;
    throw new Stuck(
      path,
      `${waiter} does not wait for any ${wanted[verb]}${step.tool ? ` about ${step.tool}` : ""}.`,
    );
  }

  function answer(verb: Verb): Result {
    const { type } = answerOf(rehearsal, verb, step);
    // A message in the thread answers whatever an agent waits on, also a form or a sleep.
    const isHeard = ({ kind, holder }: Request): boolean =>
      "session" in holder && ["question", "form", "timer"].includes(kind);
    const request = awaitRequest(verb, (open) =>
      type === "text" ? isHeard(open) : answersTo(open).includes(type),
    );
    const actor = step.as
      ? cast.named(step.as)
      : type === "text"
        ? cast.initiator
        : cast.someoneFor(state, request, type);
    if (!actor)
      throw new Stuck(
        path,
        `Nobody is left who may answer "${request.task}". Check the people whom it names.`,
      );
    if (type === "text") {
      const message = {
        type: "message",
        actor,
        session: request.session,
        text: step.text ?? "",
        writtenAt: rehearsal.now,
      } as const;
      return isParticipant(state, actor) ? rehearsal.send(message) : noSuchRun;
    }
    const others = step.to?.map((name) => cast.named(name));
    return rehearsal.send({
      type: "answer",
      request: request.id,
      actor,
      others,
      answer: answerOf(rehearsal, verb, step, request),
    });
  }

  if (step.wait !== undefined) return rehearsal.passUntil(rehearsal.now + step.wait);
  if (step.lose_session) return rehearsal.loseSession(step.lose_session, path);
  if (step.expire)
    return rehearsal.passUntil(
      awaitRequest("expire", ({ deadline }) => deadline !== undefined).deadline ?? 0,
    );
  const verb = [...answerVerbs, "raise" as const].find((known) => step[known]);
  const result = verb
    ? answer(verb)
    : rehearsal.send({ type: "cancel", actor: step.as ? cast.named(step.as) : cast.initiator });
  if (result.ok && step.refused)
    throw new Stuck(path, "This step should have been refused, and was accepted.");
  if (result.ok || step.refused === true || (step.refused && result.message.includes(step.refused))) return;
  throw new Stuck(
    path,
    `This step was refused${step.refused ? " for another reason" : ""}: ${result.message}`,
  );
}

function answerOf({ cast }: Rehearsal, verb: Verb, step: Step, request?: Request): Answer {
  const { comment, values = {}, text, payload = {}, to = [] } = step;
  switch (verb) {
    case "approve":
    case "reject":
      return { type: verb, comment };
    case "changes":
      return { type: verb, comment: comment ?? "" };
    case "edit": {
      const permits = request?.kind === "approval" ? request.permits : [];
      const permit = permits.findIndex(({ tool, editable }) => editable && tool === (step.tool ?? tool));
      return { type: verb, edits: [{ permit, args: values }], comment };
    }
    case "reassign":
      return { type: verb, to: to.map((name) => cast.named(name).id) };
    case "answer":
      return text === undefined ? { type: "values", values } : { type: "text", text };
    case "signal":
      return { type: verb, signal: request?.id ?? "", payload };
    case "happened":
      return { type: verb, output: step.output };
    case "raise":
      return { type: verb, amount: step.raise ?? 0 };
    case "decline":
    case "not_happened":
    case "resend":
    case "send_anyway":
    case "fail":
    case "resume":
    case "finish":
      return { type: verb };
  }
}
