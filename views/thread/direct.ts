// Direct messages: what tells a person who is not watching the thread that it needs them.
import type { Button, KnownBlock } from "@slack/types";
import { briefOf, MAIN } from "../../engine/rules/lookup.js";
import { isUnderstaffed } from "../../engine/rules/requests/kinds/approval.js";
import type { Approval, Request, RunState } from "../../engine/rules/state.js";
import { statusOf, waitingFor } from "../../engine/rules/status.js";
import { requestButton, runButton } from "../actions.js";
import { styled } from "../prose.js";
import { badge, runBadges } from "../status.js";
import { actions, code, context, date, inline, link, listOf, mention, section, truncate } from "../text.js";
import { callLine } from "./calls.js";
import { marksOf, runTitle } from "./marks.js";
import { type Links, type Message, notification } from "./message.js";
import { requestCard, requestHeadline, verdictLine } from "./request.js";
import { causes } from "./result.js";

export interface Recipients {
  /** Those whom the request waits for, approvals aside. */
  asked: string[];
  admins: string[];
  /** Those who have had a message about it. */
  told: string[];
  /** Those of them who may still read the run, once an approval is closed. */
  readers: string[];
}

/** Which run it is. An approval's copies go without `inputs`: one may stay with someone who has lost access. */
function origin(state: RunState, thread: string | undefined, request?: Request): KnownBlock {
  const inputs = request?.kind !== "approval" && briefOf(state);
  return context(
    runTitle(state),
    inputs && code(inputs, 80),
    `started by ${mention(state.initiator)}`,
    ...marksOf(state, request),
    thread && link(thread, "Open the thread"),
  );
}

const isTrouble = (request: Request): boolean => ["recovery", "stall", "budget"].includes(request.kind);

export function concernsAdmins(request: Request): boolean {
  return !request.outcome && (isTrouble(request) || (request.kind === "approval" && isUnderstaffed(request)));
}

export function requestNotices(
  state: RunState,
  request: Request,
  recipients: Recipients,
  links: Links,
): Message[] {
  const from = origin(state, links.thread(request.session), request);
  const notice = (
    user: string,
    topic: string,
    text: string,
    blocks: KnownBlock[],
    isDue = true,
  ): Message => ({
    key: `direct/${request.id}/${topic}/${user}`,
    place: { kind: "direct", user, request: request.id },
    priority: isDue ? "notice" : "closing",
    text: notification(`${state.workflow.name}: ${text}`),
    blocks: [...blocks, from],
    isObsolete: !isDue,
  });
  const headline = requestHeadline(state, request);
  const isOpen = !request.outcome;
  const everyone = (...lists: string[][]): string[] => [...new Set([...lists.flat(), ...recipients.told])];

  if (request.kind === "approval") {
    const deciders = request.eligible ?? (request.isConfirmation ? [state.initiator.id] : []);
    const undecided = isOpen
      ? deciders.filter((user) => !request.votes.some(({ by }) => by.id === user))
      : [];
    const consultation = request.consultation && links.thread(request.consultation);
    const card = requestCard(state, request, { consultation });
    const withdrawn = [
      section("➖ This approval is no longer yours to decide."),
      ...(request.outcome ? [section(verdictLine(request, request.outcome))] : []),
    ];
    const copies = everyone(undecided).map((user) => {
      if (isOpen && request.votes.some(({ by }) => by.id === user)) {
        const note = "✅ *You have approved this.* It waits for the others.";
        return notice(user, "card", headline, requestCard(state, request, { consultation, note }), false);
      }
      const hasDecided = [request.outcome, ...request.votes].some((decision) => decision?.by?.id === user);
      return deciders.includes(user) || hasDecided || recipients.readers.includes(user)
        ? notice(user, "card", headline, card, undecided.includes(user))
        : notice(user, "card", "No longer yours to decide", withdrawn, false);
    });
    const reminders = request.reminders
      ? undecided.map((user) => ({
          ...notice(user, `reminder-${request.reminders?.count}`, `Reminder. ${headline}`, reminder(request)),
          isFinal: true,
        }))
      : [];
    const alerted = concernsAdmins(request) ? [...recipients.admins, state.initiator.id] : [];
    const alerts = everyone(alerted).map((user) => {
      const isDue = alerted.includes(user);
      const blocks = isDue
        ? understaffed(state, request, recipients.admins.includes(user))
        : [section("✅ This run's approval is no longer stalled.")];
      return notice(
        user,
        "stalled",
        isDue ? "Stalled: too few approvers" : "No longer stalled",
        blocks,
        isDue,
      );
    });
    const lapses = (request.lapses ?? []).map(({ vote }, index) => ({
      ...notice(vote.by.id, `lapsed-${index}`, "Your approval no longer counts", lapsed(request)),
      isFinal: true,
    }));
    return [...copies, ...reminders, ...alerts, ...lapses];
  }

  if (isTrouble(request)) {
    const due = isOpen ? [state.initiator.id, ...recipients.admins] : [];
    return everyone(due).map((user) => {
      const isAdmin = recipients.admins.includes(user);
      const note =
        request.kind === "budget" && !isAdmin
          ? "It goes on when an admin raises the budget. The admins have been told."
          : undefined;
      // An admin cannot open a private run's thread without watching it.
      const more =
        isAdmin && user !== state.initiator.id && state.audience === "participants"
          ? [actions(adminButtons(state))]
          : [];
      return notice(
        user,
        "card",
        headline,
        [...requestCard(state, request, { note }), ...more],
        due.includes(user),
      );
    });
  }

  if (request.kind === "worker") {
    const isStale = request.state === "stale";
    if (!isOpen || !(isStale || request.state === "awaiting_input")) return [];
    // One request lasts through many questions, so each gets a pointer to the thread and no card.
    const topic = isStale ? `stale-${request.claim?.id}` : `asked-${request.question}`;
    const text = isStale ? "Stalled: the worker has gone silent" : headline;
    const blocks = [section(`${isStale ? "🚧" : "💬"} *${inline(text, 300)}*`)];
    return [{ ...notice(state.initiator.id, topic, text, blocks), isFinal: true }];
  }

  // Someone who is chatting with an agent needs no second notification of each reply.
  const isChat = request.kind === "question" && request.text === undefined && request.canFinish;
  if (isChat || request.kind === "timer" || request.kind === "signal") return [];
  const asked = !isOpen ? [] : request.kind === "form" ? recipients.asked : [state.initiator.id];
  // The others who were asked may have lost access since, so they are not shown the answer.
  const blocks = isOpen ? requestCard(state, request) : [closedInBrief(state, request)];
  return everyone(asked).map((user) => notice(user, "asked", headline, blocks, asked.includes(user)));
}

function closedInBrief(state: RunState, request: Request): KnownBlock {
  const by = request.outcome?.by;
  return section(`${inline(requestHeadline(state, request), 300)}${by ? ` by ${mention(by)}` : ""}`);
}

function reminder({ title, openedAt, deadline }: Approval): KnownBlock[] {
  const expiry = deadline === undefined ? "" : ` It expires ${date(deadline)}.`;
  return [
    section(
      `🔔 *Reminder: ${inline(title, 300)}*\nThis approval has waited for you since ${date(openedAt)}.${expiry}`,
    ),
  ];
}

const lapsed = ({ title }: Approval): KnownBlock[] => [
  section(
    `⚠️ *Your approval no longer counts: ${inline(title, 300)}*\nWhen the next vote came, you were no longer among those who may decide. If that is a mistake, ask an admin to put it right, and approve again.`,
  ),
];

function understaffed(state: RunState, approval: Approval, isAdmin: boolean): KnownBlock[] {
  const buttons = [
    requestButton("reassign", { run: state.id, request: approval.id }),
    ...adminButtons(state),
  ];
  return [
    section(`🚧 *Stalled: too few approvers*\n${inline(waitingFor(state), 500)}`),
    ...(isAdmin ? [actions(buttons)] : []),
  ];
}

function adminButtons(state: RunState): Button[] {
  const target = { run: state.id };
  return [
    runButton("details", target),
    ...(state.audience === "participants" ? [runButton("watch", target)] : []),
  ];
}

/** How the last agent or worker summed up a run that completed, and from the log, the writes that did not succeed. */
function lastWords({ outcome, tasks, calls }: RunState): KnownBlock[] {
  if (outcome !== "completed") return [];
  const summary = [...tasks.values()]
    .findLast(
      ({ status, definition }) => status === "completed" && ["agent", "worker"].includes(definition.kind),
    )
    ?.summary?.trim();
  const unmade = [...calls.values()]
    .filter(({ risk, status }) => risk !== "read" && status !== "succeeded")
    .map(callLine);
  return [
    ...(summary ? [styled(truncate(`🤖 ${summary}`, 400))] : []),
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
    section(`*${badge(outcome)}: ${inline(state.workflow.name, 100)}*${warning}`),
    ...lastWords(state),
    ...causes(state),
    origin(state, links.thread(MAIN)),
  ];
  return [...new Set([state.initiator.id, ...admins])].map((user) => ({
    key: `direct/end/${user}`,
    place: { kind: "direct", user },
    priority: "result",
    text: notification(`${state.workflow.name}: ${outcome.label}`),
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
    text: notification(`${state.workflow.name}: ${problem}`),
    blocks: [
      section(`⚠️ *${inline(problem, 600)}*\n${advice}`, runButton("details", { run: state.id })),
      origin(state, undefined),
    ],
    isFinal: true,
  };
}
