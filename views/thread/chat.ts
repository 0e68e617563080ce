// How a chat's thread differs from a run's own: no card, headings or result, so that it reads as a conversation.
import type { KnownBlock } from "@slack/types";
import { MAIN, topTasksOf } from "../../engine/rules/lookup.js";
import type { Entry, Request, RunState } from "../../engine/rules/state.js";
import { statusOf, waitingFor } from "../../engine/rules/status.js";
import { runButton } from "../actions.js";
import { badge, runBadges } from "../status.js";
import { actions, context, inline, section } from "../text.js";
import { callReport } from "./calls.js";
import { marksOf, runName } from "./marks.js";
import { type Message, notification } from "./message.js";
import { causes } from "./result.js";

export const detailsRow = ({ id: run }: RunState): KnownBlock => actions([runButton("details", { run })]);

/**
 * What the agent asked, if it only waits for words. That needs no card, unless other tasks wait for Finish run.
 * It is empty after a plain reply.
 */
export function plainQuestionOf(state: RunState, request: Request): string | undefined {
  if (request.kind !== "question" || request.choices?.length || request.suggestions?.length) return undefined;
  const isAlone = topTasksOf(state).every(({ id, isFinally }) => isFinally || id === request.task);
  return isAlone || request.text ? (request.text ?? "") : undefined;
}

/** Only an ending that is not the expected one is worth a message. */
export function troubleMessages(state: RunState): Omit<Message, "key" | "place">[] {
  if (state.outcome === "completed") return [];
  const outcome = runBadges[statusOf(state)];
  const writes = [...state.calls.values()].filter(({ risk }) => risk !== "read");
  const blocks = [
    section(`*${badge(outcome)}*`),
    ...causes(state),
    ...callReport(writes),
    context(`${state.chat?.isDirect ? "Write again" : "Mention the bot"} to start anew.`),
    detailsRow(state),
  ];
  return [{ priority: "result", text: notification(`${runName(state)}: ${outcome.label}`), blocks }];
}

/**
 * The line with Stop. One stands from the start, or from a request, until the next request, and is then
 * taken away. `after` is the entry that it follows.
 */
export function workingLine(state: RunState, after: Entry | undefined, isLatest: boolean): Message {
  const status = statusOf(state);
  const words = status === "queued" ? inline(waitingFor(state), 500) : "Working on it…";
  const target = { run: state.id };
  return {
    key: `working/${after?.key ?? "start"}`,
    place: { kind: "reply", session: MAIN },
    priority: "progress",
    text: words,
    blocks: [
      context(`⏳ ${words}`, ...marksOf(state)),
      actions([runButton("stop", target), runButton("details", target)]),
    ],
    isWithdrawn: !isLatest || state.finishedAt !== undefined,
    isObsolete: !isLatest || (status !== "running" && status !== "queued"),
  };
}
