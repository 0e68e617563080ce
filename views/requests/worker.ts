import { awaitsItsWorker } from "../../engine/rules/requests/kinds/worker.js";
import type { RequestOf, WorkerState } from "../../engine/rules/state.js";
import { replyDialog } from "../modals/answers.js";
import { code, codes, confirmation, context, inline, mention, section } from "../text.js";
import { workerLink } from "../thread/worker.js";
import type { RequestView } from "./view.js";

const workerStates: Record<WorkerState, string> = {
  queued: "Waiting for a worker",
  pending: "A worker has claimed this",
  active: "A worker is on it",
  awaiting_input: "The worker has a question",
  complete: "The worker is done",
  error: "The worker reported an error",
  stale: "The worker has gone silent",
  cancelled: "The work was canceled",
};

const afresh = {
  label: "Start afresh",
  confirm: confirmation(
    "Start afresh?",
    "Any worker of the pool may then take the task, without the agent's session and perhaps without its files.",
    "Start afresh",
  ),
};

function hintOf(work: RequestOf<"worker">): string | undefined {
  if (work.state === "stale") return "It may yet come back. Try again offers the task to another worker.";
  if (work.continues && awaitsItsWorker(work))
    return `It goes to a worker at ${code(work.continues.place)}, which has the earlier work.`;
  return work.isListening ? "Reply in the thread, and the agent reads it when its turn ends." : undefined;
}

export const worker: RequestView<RequestOf<"worker">> = {
  direct: {
    to: ({ state }) => (state === "stale" || state === "awaiting_input" ? ["initiator"] : []),
    showsInputs: true,
    // One request lasts through many questions, so each gets a pointer to the thread and no card.
    copies({ state, claim, question }, { due, headline }) {
      const isStale = state === "stale";
      const topic = isStale ? `stale-${claim?.id}` : `asked-${question}`;
      const text = isStale ? "Stalled: the worker has gone silent" : headline;
      const blocks = [section(`${isStale ? "🚧" : "💬"} *${inline(text, 300)}*`)];
      return due.map((user) => ({ user, topic, text, blocks, isDue: true, isFinal: true }));
    },
  },
  // The worker's report is in the thread already.
  shownAnswer: ({ kind, text }) => (kind === "withdrawn" ? { text } : {}),
  wording(work, excerpt) {
    const { state, claim, pool, reply, question, requires = [], facts } = work;
    const who = claim ? `${code(claim.worker)} in the pool ${code(pool)}` : `Pool ${code(pool)}`;
    const pending =
      reply &&
      !work.isListening &&
      `The reply from ${mention(reply.from)} is kept until the worker takes it: “${inline(reply.text)}”`;
    return {
      emoji: state === "stale" || state === "error" ? "🚧" : "🛠️",
      open: workerStates[state],
      closed: "Handed to a worker",
      body: [
        ...(state === "awaiting_input" ? excerpt.prose(question, 0.8) : []),
        context(who, requires.length > 0 && `needs ${codes(requires, 8, 40)}`),
        ...(facts?.links ?? []).map((url) => context(workerLink(url))),
      ],
      hint: pending || hintOf(work),
    };
  },
  headline: (task, { state }) => `${state === "awaiting_input" ? "Answer needed" : "Worker"}: ${task}`,
  fullTerms: ({ question }) => [question],
  outcomes: { answered: "✅ *Completed*", resumed: "🔁 *Offered again*" },
  buttons: (work) => ({
    resume: [awaitsItsWorker(work) ? afresh : { style: "primary", label: "Try again" }],
  }),
  dialog: ({ question }, action) => (action === "answer" ? replyDialog(question) : undefined),
};
