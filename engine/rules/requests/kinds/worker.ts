import { objectionToText } from "../../agents/replies.js";
import type { Result } from "../../commands.js";
import { personOf } from "../../people.js";
import type { RequestOf } from "../../state.js";
import { evolveWork } from "../../workers/evolve.js";
import { replyToWorker } from "../../workers/replies.js";
import { type Answering, close, onlyParticipants, type RequestRule } from "../rule.js";

type Work = RequestOf<"worker">;

/** Only the worker that has the earlier work can take it, and that one may be gone. */
export const awaitsItsWorker = ({ state, continues }: Work): boolean =>
  state === "queued" && continues !== undefined;

export const worker: RequestRule<Work> = {
  audience: "person",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => true,
  objection: onlyParticipants,
  answers: (work) => ({
    text: work.state === "awaiting_input" && reply,
    resume: (work.state === "stale" || awaitsItsWorker(work)) && ((answering) => close(answering, "resumed")),
  }),
  hint: ({ state }) => (state === "stale" ? "To go on, press Try again." : undefined),
  status({ state, reply }) {
    if (state === "awaiting_input" && !reply) return ["needs_input", "idle"];
    return [state === "stale" ? "stalled" : state === "queued" ? "queued" : "running", "idle"];
  },
  describe(_run, { state, pool, requires = [], continues }, task) {
    if (state === "stale")
      return `The worker on ${task} went silent; a participant or an admin can try again.`;
    if (state === "awaiting_input") return `The worker on ${task} waits for a participant's reply.`;
    if (state !== "queued") return `Waiting for the worker that has taken ${task} to finish it.`;
    if (continues)
      return `Waiting for a worker at ${continues.place}, which has the earlier work on ${task}; a participant or an admin can start afresh.`;
    const able = requires.length > 0 ? ` with ${requires.join(", ")}` : "";
    return `Waiting for a worker of the pool "${pool}"${able} to do ${task}.`;
  },
  matchedBy: ({ pool, state, claim, requires, continues }) => ({
    worker: { pool, state, worker: claim?.worker, claim: claim?.id, requires, place: continues?.place },
  }),
  onMessage: ({ question, isListening }) => (question !== undefined || isListening ? "replies" : undefined),
  evolve: evolveWork,
};

function reply({ decision, request, actor, answer: { text } }: Answering<Work, "text">): Result {
  return objectionToText(text) ?? replyToWorker(decision, request, personOf(actor), text);
}
