// What the people and the time of a test do to its run.
import { isParticipant, noSuchRun } from "../rules/access.js";
import type { Answer, Result } from "../rules/commands.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import { answersTo } from "../rules/requests/rights.js";
import type { Request } from "../rules/state.js";
import { isObject, type Path } from "../workflow/json.js";
import { ANY_ITEM, namesOf, placedTasksOf } from "../workflow/task-names.js";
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
  resume: "Resume or Try again",
  finish: "Finish run",
  decline: "answer to a tool's question",
  happened: "recovery",
  not_happened: "recovery that takes this answer",
  resend: "recovery that takes Send again",
  send_anyway: "call that is held after a lost session",
  fail: "Fail task",
  raise: "budget",
  expire: "request with a deadline",
};

export function takeStep(rehearsal: Rehearsal, step: Step, path: Path): void {
  const { cast, state } = rehearsal;

  /** One request of each task that the step names: in a list, of every item that comes to wait for it. */
  function* requestsFor(verb: keyof typeof wanted, fits: (request: Request) => boolean): Generator<Request> {
    const name = verb === "raise" ? undefined : step[verb];
    const isNamed = (id = ""): boolean => name === undefined || namesOf(id, state.workflow).includes(name);
    const answered = new Set<string | undefined>();
    const isWanted = (request: Request): boolean =>
      !answered.has(request.task) &&
      (request.kind === "sign_in" ? request.server === name : isNamed(request.task)) &&
      fits(request) &&
      (!step.tool ||
        ruleOf(request)
          .shownCalls?.(state, request)
          .some(({ tool }) => tool === step.tool) === true);
    const named = name === undefined ? [] : placedTasksOf(state).filter(({ id }) => isNamed(id));
    const isForSeveral = named.length > 1 || named.some(({ id }) => id.includes(ANY_ITEM));
    do {
      const request = rehearsal.skipWaits(() => [...state.openRequests].find(isWanted));
      if (!request) break;
      answered.add(request.task);
      yield request;
    } while (isForSeveral);
    if (answered.size > 0) return;
    const waiter = name === undefined ? "The run" : `The task "${name}"`;
    const hint = isForSeveral
      ? ` One step answers for all of that name; to answer for one, write ${named[0]?.id.replaceAll(ANY_ITEM, "[0]")}.`
      : "";
    throw new Stuck(
      path,
      `${waiter} does not wait for any ${wanted[verb]}${step.tool ? ` about ${step.tool}` : ""}.${hint}`,
    );
  }

  function answer(verb: Verb, type: Answer["type"], request: Request): Result {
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
        isAddressed: true,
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
  if (step.event) return judge(rehearsal.sendEvent(step.event), step, path);
  if (step.mention) {
    if (!state.chat)
      throw new Stuck(path, "This run did not start from a mention. Give the test one, as mention.");
    const actor = step.as ? cast.named(step.as) : cast.initiator;
    const mention = { ts: String(state.position), text: step.mention, writtenAt: rehearsal.now };
    return judge(rehearsal.send({ type: "mention", actor, ...mention }), step, path);
  }
  if (step.lose_session) return rehearsal.loseSession(step.lose_session, path);
  if (step.connect) return rehearsal.connect(step.connect, path);
  if (step.expire) {
    for (const { deadline = 0 } of requestsFor("expire", (open) => open.deadline !== undefined))
      rehearsal.passUntil(deadline);
    return;
  }
  const verb = [...answerVerbs, "raise" as const].find((known) => step[known]);
  if (!verb)
    return judge(
      rehearsal.send({ type: "cancel", actor: step.as ? cast.named(step.as) : cast.initiator }),
      step,
      path,
    );
  const { type } = answerOf(rehearsal, verb, step);
  const fits = (open: Request): boolean => (type === "text" ? isHeard(open) : answersTo(open).includes(type));
  for (const request of requestsFor(verb, fits)) judge(answer(verb, type, request), step, path);
}

/** A mention in the thread answers whatever an agent waits on, also a form or a sleep. */
const isHeard = ({ kind, holder }: Request): boolean =>
  "session" in holder && ["question", "form", "timer"].includes(kind);

function judge(result: Result, step: Step, path: Path): void {
  if (result.ok && step.refused)
    throw new Stuck(path, "This step should have been refused, and was accepted.");
  if (result.ok || step.refused === true || (step.refused && result.message.includes(step.refused))) return;
  throw new Stuck(
    path,
    `This step was refused${step.refused ? " for another reason" : ""}: ${result.message}`,
  );
}

function answerOf(rehearsal: Rehearsal, verb: Verb, step: Step, request?: Request): Answer {
  const { cast } = rehearsal;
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
    case "answer": {
      if (text !== undefined) return { type: "text", text };
      const fields = request && "schema" in request ? request.schema?.properties : undefined;
      return {
        type: "values",
        values,
        attachments: rehearsal.uploadsFor(isObject(fields) ? fields : {}, values),
      };
    }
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
