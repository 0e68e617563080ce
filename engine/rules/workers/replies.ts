// What people write to a worker. Each reply is kept until the worker confirms that it has it.
import { redactionIn } from "../../secrets.js";
import { accepted, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import type { WorkerChange } from "../events.js";
import type { Person } from "../people.js";
import type { WorkerReply } from "../state.js";
import { changeWork, type Work } from "./work.js";

const MOST_WAITING = 20;

export const repliesTo = ({ reply, laterReplies = [] }: Work): WorkerReply[] =>
  reply ? [reply, ...laterReplies] : [];

export function replyToWorker(decision: Decision, work: Work, from: Person, text: string): Result {
  const redaction = redactionIn(text);
  if (redaction) return refuse("invalid", `The worker was not given your reply: it would hold ${redaction}`);
  const reply = { id: `r${decision.state.position}`, from, text };
  if (!work.reply) return changeWork(decision, work, { reply });
  const { laterReplies = [] } = work;
  if (work.isListening && laterReplies.length < MOST_WAITING)
    return changeWork(decision, work, { laterReplies: [...laterReplies, reply] });
  return refuse(
    "conflict",
    `${work.reply.from.name}'s reply is still waiting for the worker. Write again once it has that one.`,
  );
}

export function confirmReply(decision: Decision, work: Work, id: string, more: WorkerChange): Result {
  if (work.reply?.id !== id) return accepted;
  const [reply = null, ...rest] = work.laterReplies ?? [];
  const laterReplies = rest.length > 0 ? rest : null;
  return changeWork(decision, work, { state: "active", question: null, reply, laterReplies, ...more });
}

/** What the next attempt is told: the replies that this one never took go with the task. */
export function handOver(work: Work): Pick<Work, "prompt" | "continues"> {
  const { prompt, continues, question } = work;
  const replies = repliesTo(work).map(({ from, text }) => `${from.name} replied: ${text}`);
  if (replies.length === 0) return { prompt, continues };
  const asked = question === undefined ? [] : [`An earlier attempt asked: ${question}`];
  const more = `\n\n${[...asked, ...replies].join("\n")}`;
  return {
    prompt: prompt + more,
    continues: continues && { ...continues, message: continues.message + more },
  };
}
