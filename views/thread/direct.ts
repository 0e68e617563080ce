// Direct messages: what tells a person who is not watching the thread that it needs them.
import type { KnownBlock } from "@slack/types";
import { union } from "es-toolkit/array";
import { briefOf, MAIN } from "../../engine/rules/lookup.js";
import type { Request, RunState } from "../../engine/rules/state.js";
import { statusOf } from "../../engine/rules/status.js";
import { adminButtons, runButton } from "../actions.js";
import { viewOf } from "../requests/index.js";
import type { DirectNotice, Group, Mailing, Recipients } from "../requests/view.js";
import { badge, runBadges } from "../status.js";
import { agentsWords } from "../prose.js";
import { taskViewOf } from "../tasks.js";
import { askers, actions, code, context, inline, link, listOf, mention, section } from "../text.js";
import { callLines } from "./calls.js";
import { marksOf, runName, runTitle } from "./marks.js";
import { type Links, type Message, notification } from "./message.js";
import { requestCard, requestHeadline, verdictLine } from "./request.js";
import { causes, listTallies, outputBlocks } from "./result.js";

/** Which run it is. */
function origin(
  state: RunState,
  thread: string | undefined,
  names?: Links["names"],
  request?: Request,
): KnownBlock {
  const inputs = (!request || viewOf(request).direct.showsInputs) && briefOf(state, names);
  return context(
    runTitle(state),
    inputs && code(inputs, 80),
    `started by ${askers(state)}`,
    ...marksOf(state, request),
    thread && !state.chat?.isDirect && link(thread, "Open the thread"),
  );
}

/** Those whom the request is due to be sent to, and whom delivery therefore has to look up. */
const groupsToNotify = (request: Request): Group[] =>
  request.outcome ? [] : viewOf(request).direct.to(request);

export const concernsAdmins = (request: Request): boolean => groupsToNotify(request).includes("admins");

export const directKey = ({ id }: Request, topic: string, user: string): string =>
  `direct/${id}/${topic}/${user}`;

export function requestNotices(
  state: RunState,
  request: Request,
  recipients: Recipients,
  links: Links,
): Message[] {
  const members = { ...recipients, initiator: [state.initiator.id] };
  const mailing: Mailing = {
    ...recipients,
    state,
    due: groupsToNotify(request).flatMap((group) => members[group]),
    headline: requestHeadline(state, request),
    verdict: request.outcome && verdictLine(request, request.outcome),
    card: (note) => requestCard(state, request, { links, note }),
  };
  const { copies, isApartFromCard } = viewOf(request).direct;
  const notices = typeof copies === "function" ? copies(request, mailing) : usualCopies(request, mailing);
  const thread = links.thread(request.session);
  // The initiator of a chat is following its thread, which in a direct message is where a copy would go.
  const isInThread = !isApartFromCard && state.chat && (state.chat.isDirect ?? "canFinish" in request);
  return notices
    .filter(({ user }) => !isInThread || user !== state.initiator.id)
    .map(({ user, topic, text, blocks, isDue, isFinal, isOutside }) => ({
      key: directKey(request, topic, user),
      place: { kind: "direct", user, request: request.id },
      priority: isDue ? "notice" : "closing",
      text: notification(`${runName(state)}: ${text}`),
      blocks: [...blocks, origin(state, isOutside ? undefined : thread, links.names, request)],
      isObsolete: !isDue,
      isFinal,
    }));
}

function usualCopies(request: Request, mailing: Mailing): DirectNotice[] {
  const { state, due, told, admins, headline, card } = mailing;
  const { copies, noteForNonAdmins } = viewOf(request).direct;
  const by = request.outcome?.by;
  const blocksFor = (user: string): KnownBlock[] => {
    if (request.outcome && copies !== "card")
      return [section(`${inline(headline, 300)}${by ? ` by ${mention(by)}` : ""}`)];
    if (!admins.includes(user)) return card(noteForNonAdmins);
    const isOutsider = user !== state.initiator.id && state.audience === "participants";
    return isOutsider ? [...card(), actions(adminButtons(state))] : card();
  };
  const topic = copies === "card" ? "card" : "asked";
  return union(due, told).map((user) => ({
    user,
    topic,
    text: headline,
    blocks: blocksFor(user),
    isDue: due.includes(user),
  }));
}

/** How the last agent or worker summed up a run that completed, and from the log, the writes that did not succeed. */
function lastWords(state: RunState): KnownBlock[] {
  const { outcome, tasks, calls } = state;
  if (outcome !== "completed") return [];
  const last = [...tasks.values()].findLast(
    // One item's report is not the run's.
    (task) =>
      task.status === "completed" && task.group.label === undefined && taskViewOf(task).gives === "report",
  );
  const unmade = callLines(
    [...calls.values()].filter(({ risk, status }) => risk !== "read" && status !== "succeeded"),
  );
  return [
    ...listTallies(state),
    ...(outputBlocks(state) ?? agentsWords(last?.summary)),
    ...(unmade.length > 0 ? [section(listOf(unmade, 3, "\n"))] : []),
  ];
}

export function hasFailedCleanUp(state: RunState): boolean {
  return [...state.tasks.values()].some(
    ({ isFinally, status, definition }) => isFinally && status === "failed" && !definition.optional,
  );
}

/** For the initiator, and for the `admins` given. */
export function endNotices(state: RunState, admins: string[], links: Links): Message[] {
  const outcome = state.isUnstarted ? { emoji: "❌", label: "Did not start" } : runBadges[statusOf(state)];
  const warning = hasFailedCleanUp(state)
    ? "\n🚨 A clean-up task failed, so something may have to be put right by hand."
    : "";
  const blocks = [
    section(`*${badge(outcome)}: ${inline(runName(state), 100)}*${warning}`),
    ...lastWords(state),
    ...causes(state),
    origin(state, links.thread(MAIN), links.names),
  ];
  return union(state.chat ? [] : [state.initiator.id], admins).map((user) => ({
    key: `direct/end/${user}`,
    place: { kind: "direct", user },
    priority: "result",
    text: notification(`${runName(state)}: ${outcome.label}`),
    blocks: user === state.initiator.id ? blocks : [...blocks, actions(adminButtons(state))],
    isFinal: true,
  }));
}

/** Tells the initiator, or `user`, of something that Slack keeps from the run's thread. Sent once for each `topic`. */
export function problemNotice(
  state: RunState,
  topic: string,
  problem: string,
  user = state.initiator.id,
): Message {
  const advice =
    state.finishedAt === undefined
      ? "The run goes on. Follow it, and answer what it asks, on this app's Home tab."
      : "Its result is on this app's Home tab.";
  return {
    key: `direct/problem/${topic}`,
    place: { kind: "direct", user },
    priority: "notice",
    text: notification(`${runName(state)}: ${problem}`),
    blocks: [
      section(`⚠️ *${inline(problem, 600)}*\n${advice}`, runButton("details", { run: state.id })),
      origin(state, undefined),
    ],
    isFinal: true,
  };
}
