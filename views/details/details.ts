import type { Button, ConfirmationDialog, KnownBlock, ModalView } from "@slack/types";
import { mayManage } from "../../engine/rules/access.js";
import { mayOpenThread } from "../../engine/rules/requests/rights.js";
import { callsInDoubt } from "../../engine/rules/lookup.js";
import { type Actor, isAdmin } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import { statusOf } from "../../engine/rules/status.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { cancelButton, runButton } from "../actions.js";
import { divider, dotted, pageButtons, pagesOf } from "../layout.js";
import { modal } from "../modals/modal.js";
import { badge, runBadges } from "../status.js";
import {
  askers,
  actions,
  button,
  code,
  confirmation,
  context,
  date,
  link,
  listOf,
  mention,
  section,
  truncate,
} from "../text.js";
import { marksOf, runTitle } from "../thread/marks.js";
import { argumentsInBrief } from "../thread/values.js";
import { graphPages } from "./graph.js";

const tabLabels = {
  output: "Output",
  tasks: "Tasks",
  graph: "Graph",
  activity: "Activity",
  decisions: "Decisions",
  invocations: "Tool invocations",
  usage: "Usage",
  capabilities: "Capabilities",
  technical: "Technical",
} as const;

export type DetailsTab = keyof typeof tabLabels;
export const detailsTabs = Object.keys(tabLabels) as DetailsTab[];

export const detailsActions = {
  show: "details.show",
  transcript: "details.transcript",
  picture: "details.picture",
  unschedule: "details.unschedule",
} as const;

export interface DetailsPlace {
  run: string;
  tab: DetailsTab;
  page: number;
}

interface DetailsFacts {
  viewer: Actor;
  thread?: string;
  /** Whether the viewer could start the run's workflow as it is today. */
  isStartable: boolean;
  followUps: { _id: string; user: string; dueAt: number }[];
  /** What came of the viewer's last click. */
  notice?: string;
}

const mostFollowUps = 10;

function confirmDeletion(state: RunState): ConfirmationDialog {
  const tools = callsInDoubt(state).map(({ tool }) => truncate(tool, 50));
  const doubt = `Nobody knows yet whether ${listOf(tools, 1)} happened. Deleting closes that question unanswered. `;
  return confirmation(
    "Delete this run?",
    `${tools.length > 0 ? doubt : ""}Its tasks, conversations, files, timers and the bot's messages are removed for good. The audit record stays.`,
    tools.length > 0 ? "Delete anyway" : "Delete",
  );
}

function doubtBlocks(state: RunState): KnownBlock[] {
  const calls = callsInDoubt(state).map(({ tool, args }) =>
    `${code(tool, 80)} ${argumentsInBrief(args)}`.trim(),
  );
  const who = `${mention(state.initiator)} or an admin must say, in the thread or their Inbox.`;
  return calls.length > 0
    ? [section(`🚨 *Nobody knows yet whether this happened:* ${listOf(calls, 5)}\n${who}`)]
    : [];
}

export function detailsView(
  state: RunState,
  place: DetailsPlace,
  body: KnownBlock[],
  facts: DetailsFacts,
): ModalView {
  // A picture is drawn only for the page that is open.
  const pages = place.tab === "graph" ? graphPages(state.workflow).map(() => body) : pagesOf(body);
  const page = Math.min(place.page, pages.length - 1);
  const show = (label: string, to: Partial<DetailsPlace>, more?: Partial<Button>): Button =>
    button(label, `${detailsActions.show}.${label}`, stringifyJson({ ...place, page: 0, ...to }), more);
  const turns = pageButtons(page, pages.length, (label, to) => show(label, { page: to }));
  const tabs = detailsTabs.map((tab) =>
    show(tabLabels[tab], { tab }, tab === place.tab ? { style: "primary" } : {}),
  );
  return modal({
    title: "Run details",
    blocks: [
      ...headingBlocks(state, facts),
      actions(runButtons(state, facts)),
      ...followUpBlocks(state, facts),
      divider,
      actions(tabs),
      ...(pages[page] ?? []),
      ...(turns.length > 0 ? [context(`Page ${page + 1} of ${pages.length}`), actions(turns)] : []),
    ],
  });
}

export const deletedView = (): ModalView =>
  modal({
    title: "Run details",
    blocks: [
      section("The run is deleted. Its audit record stays."),
      context("If its channel was already archived, Slack does not let the bot delete its messages there."),
    ],
  });

function headingBlocks(state: RunState, { thread, notice }: DetailsFacts): KnownBlock[] {
  const status = badge(runBadges[statusOf(state)]);
  return [
    section(dotted(runTitle(state), status, ...marksOf(state), state.isArchived && "Archived")),
    context(
      `Started by ${askers(state)}, ${date(state.startedAt)}`,
      state.finishedAt !== undefined && `Finished ${date(state.finishedAt)}`,
      thread && link(thread, "Open thread"),
    ),
    ...doubtBlocks(state),
    ...(notice ? [section(`*${notice}*`)] : []),
  ];
}

function followUpBlocks(state: RunState, { followUps, viewer }: DetailsFacts): KnownBlock[] {
  return followUps.slice(0, mostFollowUps).map(({ _id, user, dueAt }) => {
    const value = stringifyJson({ run: state.id, request: _id });
    // The next follow-up moves into its place, so a second click must not act at once.
    const confirm = confirmation("Call off this follow-up?", "It will not start.", "Call off");
    const callOff =
      user === viewer.id || isAdmin(viewer)
        ? button("Call off", detailsActions.unschedule, value, { confirm })
        : undefined;
    return section(`⏰ ${mention(user)} has a follow-up scheduled for ${date(dueAt)}.`, callOff);
  });
}

function runButtons(state: RunState, { viewer, isStartable }: DetailsFacts): Button[] {
  const target = { run: state.id };
  const isFinished = state.finishedAt !== undefined;
  const isManager = mayManage(state, viewer);
  return [
    !state.chat && !mayOpenThread(state, viewer) && runButton("watch", target),
    isFinished && isStartable && runButton("retry", target),
    isFinished && isStartable && runButton("follow_up", target),
    button("Transcript", detailsActions.transcript, stringifyJson(target)),
    isManager && state.outcome === undefined && cancelButton(state),
    isManager && isFinished && runButton(state.isArchived ? "unarchive" : "archive", target),
    isManager &&
      isFinished &&
      runButton("delete", target, {
        style: "danger",
        confirm: { ...confirmDeletion(state), style: "danger" },
      }),
  ].filter((shown) => shown !== false);
}
