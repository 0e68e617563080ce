// Where a person's message in a thread goes.
import { mayTalk } from "../access.js";
import { accepted, type Action, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { attach } from "../files.js";
import { agentTaskOf, MAIN, speakerOf } from "../lookup.js";
import { type Actor, isAdmin, personOf } from "../people.js";
import { ruleOf } from "../requests/kinds/index.js";
import { closeRequest } from "../requests/requests.js";
import type { MessageUse } from "../requests/rule.js";
import type { Approval, Input, Request, RequestOf, Session } from "../state.js";
import { waitingFor } from "../status.js";
import { replyToWorker } from "../workers/replies.js";
import { consult, writeUnderCard } from "./consultation.js";
import { objectionToText, passReply, tellSession } from "./replies.js";
import { pointToStopped } from "./stop.js";

/** Slack's clock and ours differ a little; a message older than a question by more than this is no answer to it. */
const CLOCK_SKEW = 2000;

/** Keeps a message for the session's next step. */
function hold(decision: Decision, { id: session, assignment }: Session, input: Input): void {
  // What is written after Stop is the message that the stopped agent would wait for.
  if (assignment?.phase === "stopped")
    decision.emit({ type: "session_steered", session, change: { isStopped: false } });
  const renews = agentTaskOf(decision.state, assignment)?.interactive;
  tellSession(decision, session, input, { isHeld: assignment !== undefined, renews });
}

export function takeMessage(
  decision: Decision,
  actor: Actor,
  message: Extract<Action, { type: "message" }>,
): Result {
  const { state } = decision;
  if (!mayTalk(state, actor)) return turnAway(decision, actor, message.isAddressed);
  const thread = state.sessions.get(message.session);
  if (!thread) return refuse("not_found", "This run has no such thread.");
  const objection = message.text.trim() ? objectionToText(message.text) : undefined;
  if (objection) return objection;

  // Recorded even when nobody hears it, so that a redelivery is known for one.
  decision.emit({ type: "run_heard", by: actor.id });
  if (state.finishedAt !== undefined)
    return {
      ok: true,
      note: "This run has ended, so no agent reads this. Use Follow up to start a run that knows it.",
    };
  const from = personOf(actor);
  const { names, objections } = attach(decision, message.attachments ?? [], from);
  const input = {
    text: message.text,
    from,
    message: `m${state.position}`,
    files: names.length ? names : undefined,
    quoted: message.quoted?.length ? message.quoted : undefined,
    ts: message.ts,
    earlier: message.earlier,
  };
  const note =
    message.text.trim() || input.quoted || names.length
      ? route(decision, actor, thread, input, message)
      : undefined;
  return { ok: true, note: [...objections, note].filter(Boolean).join(" ") || undefined };
}

/** Talk is answered once, and a mention every time. */
function turnAway(decision: Decision, actor: Actor, isAddressed = false): Result {
  const wasTold = decision.state.strangers.has(actor.id);
  if (wasTold && !isAddressed) return accepted;
  if (!wasTold) decision.emit({ type: "run_overheard", by: actor.id });
  const why = isAdmin(actor)
    ? "Admins watch a run but do not take part in it"
    : "You are not one of this run's participants";
  return { ok: true, note: `${why}, so what you write here reaches no agent and changes nothing.` };
}

/** Returns what to tell the writer, when nothing else shows what came of the message. */
function route(
  decision: Decision,
  actor: Actor,
  thread: Session,
  input: Input,
  { writtenAt, isAddressed }: Extract<Action, { type: "message" }>,
): string | undefined {
  const { state } = decision;
  if (thread.kind === "consultation") {
    return thread.isClosed
      ? "The decision closed this consultation. Write in the run's own thread."
      : consult(decision, thread, input);
  }
  const speaker = speakerOf(state, thread);
  const meaning = (request: Request): MessageUse | undefined =>
    ruleOf(request).onMessage?.(request, actor, { text: input.text, isAddressed });
  const earlier = [...state.openRequests].filter(
    (request) => request.openedAt - CLOCK_SKEW <= writtenAt || meaning(request) === "wakes",
  );
  const open = earlier.filter((request) => request.session === thread.id);
  const own = open.filter(({ task }) => thread.assignment && task === thread.assignment.task);

  const presences = earlier.filter((request) => meaning(request) === "attends");
  for (const request of presences) closeRequest(decision, request, { kind: "resumed", by: input.from });

  const asked = own.find((request) => meaning(request) === "answers");
  const woken = own.filter((request) => request === asked || meaning(request) === "wakes");
  for (const request of woken) {
    passReply(decision, request, input);
    closeRequest(decision, request, { kind: "answered", by: input.from, source: input.message });
  }
  if (woken.length) {
    if (woken.some(({ holder }) => holder.of === "session")) pointToStopped(decision, thread.id);
    return undefined;
  }

  const listeners = open.filter((request): request is RequestOf<"worker"> => meaning(request) === "replies");
  const work = listeners.find(({ question }) => question !== undefined) ?? listeners[0];
  if (work && input.from && input.text.trim()) {
    // A worker that has asked nothing does not take the thread from an agent that is at work in it.
    if (work.question !== undefined || !speaker.assignment) {
      const result = replyToWorker(decision, work, input.from, input.text);
      if (!result.ok) return result.message;
      const hint = hintFor(open.filter(({ holder }) => holder.of === "worker"));
      const notes = [
        listeners.length > 1 && `Several workers listen here. This goes to the one on ${work.task}.`,
        hint && `This goes to the agent, and not to the card that is open here. ${hint}`,
        input.files && "A worker gets your words, and not your files.",
      ];
      return notes.filter(Boolean).join(" ") || undefined;
    }
  }

  const approval = (speaker.assignment ? own : presences.length ? [] : open).find(
    (request): request is Approval => meaning(request) === "consults",
  );
  if (approval) return writeUnderCard(decision, approval, speaker, input);

  // A request of the whole run, such as for budget, keeps every agent from its next step.
  const isInTheWay = (request: Request): boolean =>
    own.includes(request) || (request.task === undefined && !speaker.step && !speaker.turn);
  const blocking = speaker.assignment && hintFor(earlier.filter(isInTheWay));
  if (blocking) return `No agent reads this. ${blocking} ${waitingFor(state)}`;
  const pending = own.find((request) => meaning(request) === "accompanies");
  if (pending) return keepBesideAnswer(decision, pending, input);

  const hint = hintFor(open.filter((request) => !request.outcome));
  const isAgentNext = thread.id === MAIN && presences.some((request) => agentTaskOf(state, request));
  if (speaker.assignment || isAgentNext) {
    hold(decision, speaker, input);
    return hint && `This goes to the agent, and not to the card that is open here. ${hint}`;
  }
  if (presences.length) return undefined;
  pointToStopped(decision, thread.id);
  const where =
    thread.id === MAIN ? "No agent is listening now." : "This branch is done; write in the run's own thread.";
  return [where, waitingFor(state), hint].filter(Boolean).join(" ");
}

const hintFor = (requests: Request[]): string | undefined =>
  requests.map((request) => ruleOf(request).hint?.(request)).find(Boolean);

function keepBesideAnswer(decision: Decision, question: Request, input: Input): string {
  const text = "The next message came while your question was open, and is not its answer.";
  for (const told of [{ text }, input]) passReply(decision, question, told);
  return (
    "The question stays open, and the agent reads this along with its answer. " +
    "Use the buttons on its card. To answer in your own words instead, mention this app in your message."
  );
}
