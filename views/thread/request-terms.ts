// What each kind of request says, approvals aside.
import type { KnownBlock } from "@slack/types";
import { asksInitiator } from "../../engine/rules/access.js";
import type { Request, RequestOf, RunState, WorkerState } from "../../engine/rules/state.js";
import {
  code,
  context,
  count,
  date,
  dollars,
  escape,
  inline,
  listOf,
  mention,
  section,
  visible,
} from "../text.js";
import type { Excerpt } from "./excerpt.js";
import { recoveryWording } from "./recovery.js";
import { MAX_OPTIONS } from "./request-buttons.js";
import { peopleIn } from "./values.js";

export interface Wording {
  emoji: string;
  /** In mrkdwn, while it is open and once it is closed. */
  open: string;
  closed: string;
  body?: KnownBlock[];
  /** Small print that says who can do what; it goes when the request closes. */
  hint?: string;
}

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

export function wordingOf(
  state: RunState,
  request: Exclude<Request, { kind: "approval" }>,
  excerpt: Excerpt,
): Wording {
  const initiator = mention(state.initiator);
  const waiting = asksInitiator(state, request)
    ? `${initiator}  ·  Waiting for the initiator to respond.`
    : `Waiting for ${peopleIn(request.who)} to respond.`;
  switch (request.kind) {
    case "form":
      return {
        emoji: "📝",
        open: "Answer needed",
        closed: "An answer was asked for",
        body: excerpt.prose(request.prompt, 0.8),
        hint: waiting,
      };
    case "question":
      return question(request, excerpt);
    case "presence":
      return {
        emoji: "👋",
        open: "Waiting for initiator",
        closed: "Waited for the initiator",
        hint: `${listOf(
          request.tools.map((tool) => code(tool)),
          5,
        )} may ask questions as it works. ${initiator}, press Resume to start the task once you can stay to answer them.`,
      };
    case "elicitation":
      return {
        ...elicitation(request, excerpt),
        hint: `*Decline* tells the tool no. *Cancel* tells it that no answer is coming.\n${waiting}`,
      };
    case "recovery":
      return recoveryWording(state, request, excerpt);
    case "stall": {
      const remedy =
        request.cause === "passes"
          ? "Resume grants one more pass, which is reviewed again."
          : "Once the cause is gone, a participant or an admin can press Try again. The task goes on from where it stopped.";
      const open = request.cause === "model" ? "Error: the agent is stalled" : "Stalled";
      return {
        emoji: "🚧",
        open,
        closed: "Was stalled",
        body: excerpt.quote(request.reason, 0.8),
        hint: remedy,
      };
    }
    case "budget": {
      const amount = (value: number): string =>
        request.limit === "tokens" ? count(value, "token") : dollars(value);
      const scope = request.limit === "dailyCost" ? "today, by all runs" : "by this run";
      return {
        emoji: "💰",
        open: "Waiting for budget",
        closed: "Ran out of budget",
        body: [
          section(
            `${amount(request.used)} used ${scope}; the limit ${request.outcome ? "was" : "is"} ${amount(request.allowed)}.`,
          ),
        ],
        hint: `It goes on when an admin raises the budget${request.limit === "dailyCost" ? ", or when the day turns" : ""}.`,
      };
    }
    case "timer": {
      const until = date(request.deadline ?? request.openedAt);
      const hint = request.isSleep
        ? "Write in this thread to wake the agent sooner."
        : request.wakeEarly
          ? `${initiator} can end the wait sooner.`
          : undefined;
      const open = `${request.isSleep ? "Scheduled" : "Waiting"} until ${until}`;
      return { emoji: "⏰", open, closed: `Was to wait until ${until}`, hint };
    }
    case "signal": {
      const signal = `the signal ${code(request.name)}${request.key ? ` with key ${code(request.key)}` : ""}`;
      return {
        emoji: "📡",
        open: `Waiting for ${signal}`,
        closed: `Waited for ${signal}`,
        hint: `It must come from ${peopleIn(request.who)}.`,
      };
    }
    case "worker":
      return worker(request, excerpt);
  }
}

function question(request: RequestOf<"question">, excerpt: Excerpt): Wording {
  const { text, choices = [], suggestions = [], outcome } = request;
  const options = [...choices, ...suggestions];
  // A button holds 75 characters, and a choice answers at once.
  excerpt.isCut ||=
    !outcome && (options.length > MAX_OPTIONS || choices.some((choice) => choice.length > 75));
  const other =
    suggestions.length > 0
      ? "Pick a suggestion to edit or send, or reply in the thread."
      : "Reply in the thread.";
  return {
    emoji: "💬",
    open: text ? "The agent asks" : "The agent is waiting for a message",
    closed: text ? "The agent asked" : "The agent waited for a message",
    body: excerpt.prose(text, 0.8),
    hint: choices.length > 0 ? "A choice is sent as soon as you press it." : other,
  };
}

function elicitation({ tool, question, outcome }: RequestOf<"elicitation">, excerpt: Excerpt): Wording {
  const [server = "", ...name] = tool.split(".");
  const asker = `The tool ${code(name.join("."))} on the server ${code(server)}`;
  const address = "url" in question ? [addressBlock(question.url, excerpt, !outcome)] : [];
  return {
    emoji: "🔐",
    open: `${asker} asks`,
    closed: `${asker} asked`,
    body: [...excerpt.quote(question.message, 0.5), ...address],
  };
}

/** The link's text is its address, in the form that a browser would open. */
function addressBlock(address: string, excerpt: Excerpt, isOpen: boolean): KnownBlock {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const href = url && /^https?:$/.test(url.protocol) && escape(url.href.replaceAll("|", "%7C"));
  if (!href || href.length > 2500) return excerpt.exact(visible(address));
  const lead = isOpen ? `Open this address at ${code(url.host)}, then press Accept:\n` : "";
  return section(excerpt.count(`${lead}<${href}>`));
}

function worker(request: RequestOf<"worker">, excerpt: Excerpt): Wording {
  const { state, claim, pool, reply } = request;
  const who = claim ? `${code(claim.worker)} in the pool ${code(pool)}` : `Pool ${code(pool)}`;
  const pending =
    reply &&
    `The reply from ${mention(reply.from)} is kept until the worker takes it: “${inline(reply.text)}”`;
  return {
    emoji: state === "stale" || state === "error" ? "🚧" : "🛠️",
    open: workerStates[state],
    closed: "Handed to a worker",
    body: [...(state === "awaiting_input" ? excerpt.prose(request.question, 0.8) : []), context(who)],
    hint:
      pending ??
      (state === "stale" ? "It may yet come back. Try again offers the task to another worker." : undefined),
  };
}
