// A chat is a run that a mention or a direct message started, and that lives in the thread where it was written.
import { mayTalk } from "../access.js";
import { accepted, type Action, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { known, MAIN, textIn } from "../lookup.js";
import { type Actor, personOf } from "../people.js";
import type { Input, RunState } from "../state.js";
import { takeMessage } from "./messages.js";

/** Its tasks are over, so the next mention in its thread is for another run. */
export const isOver = (state: RunState): boolean =>
  state.outcome !== undefined ||
  state.interruption !== undefined ||
  state.active.size + state.ready.size === 0;

/** Whether the agent's last words were a question, by `ask` or in a plain reply. */
export function awaitsAnswer({ openRequests, sessions }: RunState): boolean {
  const last = known(sessions, MAIN).history.at(-1);
  const hasAsked = last?.role === "assistant" && textIn(last.parts).includes("?");
  return [...openRequests].some((request) => request.kind === "question" && (request.text ?? hasAsked));
}

export const NO_WORDS = "(No words came with this.)";

/** What the run has yet to hear of the thread, between lines that tell it from the mention. */
export function talkBefore({ threadHeard }: RunState, talk: Input[] = []): Input[] | undefined {
  const news = talk.filter(({ ts }) => ts === undefined || !threadHeard.has(ts));
  if (news.length === 0) return undefined;
  return [
    { text: "This was written in the thread meanwhile. It is context, and was not addressed to you:" },
    ...news,
    { text: "This is addressed to you:" },
  ];
}

export function takeMention(
  decision: Decision,
  actor: Actor,
  { talk, ...mention }: Extract<Action, { type: "mention" }>,
): Result {
  const { state } = decision;
  if (!state.chat || isOver(state)) return refuse("closed", "This conversation has ended.");
  if (mention.ts === state.chat.firstMention) return accepted;
  if (!mayTalk(state, actor))
    return refuse(
      "forbidden",
      `You may not start ${state.workflow.name}, so it does not answer you. It reads what you wrote as background when someone who may mentions it.`,
    );
  const result = takeMessage(decision, actor, {
    ...mention,
    type: "message",
    session: MAIN,
    isAddressed: true,
    text: mention.text.trim() || NO_WORDS,
    earlier: talkBefore(state, talk),
  });
  // A card that is open already keeps its approvers, so a question about it costs nobody their vote on it.
  if (result.ok) decision.emit({ type: "run_asked", by: personOf(actor) });
  return result;
}
