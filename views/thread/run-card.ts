import type { Button, KnownBlock } from "@slack/types";
import { sortBy } from "es-toolkit/array";
import { describeAhead } from "../../engine/rules/locks/ahead.js";
import { canBeStopped, isStopped } from "../../engine/rules/agents/stop.js";
import { MAIN, speakerOf } from "../../engine/rules/lookup.js";
import { together } from "../../engine/rules/people.js";
import type { RunState, Session, TaskState } from "../../engine/rules/state.js";
import { listedSessions, sessionStatusOf, statusOf, waitingFor } from "../../engine/rules/status.js";
import { cancelButton, runButton } from "../actions.js";
import { inWords, lines, paginate } from "../layout.js";
import { viewOf } from "../requests/index.js";
import { badge, badgeOfTask, runBadges } from "../status.js";
import { plainTitle, taskViewOf } from "../tasks.js";
import {
  askers,
  actions,
  code,
  context,
  date,
  header,
  inline,
  link,
  listOf,
  mention,
  section,
  spaced,
} from "../text.js";
import { inputLines } from "./fields.js";
import { followUpInBrief } from "./follow-up.js";
import { marksOf, runName, runTitle, versionOf } from "./marks.js";
import { type Links, type Message, notification } from "./message.js";
import { givingUpOf, isPolling, titlesOf } from "./parts.js";
import { timeline } from "./timeline.js";
import { peopleIn } from "./values.js";

const MAX_MESSAGE = 800;
const MAX_CONTEXT = 400;
const POLLING = { emoji: "⏳", label: "Waiting" };

export const rootKey = (session: string): string => `root/${session}`;

/** With its time, since a card far back in the queue is not edited at every move. */
export interface QueuePlace {
  number: number;
  at: number;
}

export function runCard(state: RunState, links: Links, queued?: QueuePlace): Message {
  const { environment, finishedAt } = state;
  const blocks = [
    header(`${runName(state)}${versionOf(state)}`),
    context(
      `Started by ${askers(state)} ${date(state.startedAt)}`,
      environment.name !== "default" && `Environment ${code(environment.name, 60)}`,
      ...marksOf(state),
      `Run ${code(state.id)}`,
    ),
    ...startingMessage(state),
    ...followUpInBrief(state, MAX_MESSAGE, "The transcript, in Details, has all of it."),
    ...inputLines(state, links.names),
    section(statusLines(state, links, queued)),
    ...packed(timeline(state, links)),
    ...sessions(state, links),
    actions(buttons(state)),
  ];
  return {
    key: rootKey(MAIN),
    place: { kind: "root", session: MAIN },
    priority: finishedAt === undefined ? "progress" : "closing",
    text: notification(
      `${runName(state)}: ${pollsIn(state).length > 0 ? POLLING.label : runBadges[statusOf(state)].label}`,
    ),
    blocks,
  };
}

function startingMessage({ link: linked, source, context: said }: RunState): KnownBlock[] {
  const way = linked?.firstSource ?? source;
  if (!said || (way !== "shortcut" && way !== "message")) return [];
  // A mention comes last, after the thread above it.
  const isEndOnly = way === "message" && said.length > MAX_CONTEXT;
  const words = isEndOnly ? `…${said.slice(-MAX_CONTEXT).replace(/^\S*\s/, "")}` : said;
  const label = way === "message" ? "From the thread" : "From the message";
  return [context(`${label}: “${inline(words, way === "message" ? 2500 : MAX_CONTEXT)}”`)];
}

/** The tasks that poll, if the run does nothing else. Its status changes with each try, and the card must not. */
function pollsIn(state: RunState): TaskState[] {
  const isQuiet = !state.interruption && ["running", "scheduled", "awaiting_event"].includes(statusOf(state));
  const busy = [...state.active].filter(({ parts, openRequests }) => !parts.length && !openRequests.size);
  return isQuiet && busy.every(isPolling) ? busy : [];
}

function statusLines(state: RunState, links: Links, queued: QueuePlace | undefined): string {
  const status = statusOf(state);
  const label = `*${badge(runBadges[status])}*`;
  const by = state.interruption?.by;
  if (state.finishedAt !== undefined) {
    const isInDoubt = [...state.openRequests].some(({ kind }) => kind === "recovery");
    return lines(
      by ? `${label} by ${mention(by)}` : label,
      isInDoubt &&
        "🚨 Nobody knows yet whether one of its calls happened; the initiator or an admin must say.",
    );
  }
  if (state.interruption) {
    const cause = by ? `${mention(by)} has asked to cancel it.` : inline(state.interruption.reason, 500);
    return `${label}\n🛑 ${cause} It ends once the calls already sent have answered or timed out, and any clean-up is done.`;
  }
  const polls = pollsIn(state);
  if (polls[0]) {
    const awaited = `Read again until ${taskViewOf(polls[0]).awaited?.(polls[0].definition)}`;
    return `*${badge(POLLING)}* on ${titlesOf(polls)}\n${spaced(awaited, givingUpOf(polls[0]))}`;
  }
  if (state.ahead) {
    const ahead = describeAhead(
      state.ahead,
      ({ run, workflow, initiator }) =>
        `${link(links.ahead?.get(run), inline(workflow, 80))} by ${mention(initiator)}`,
    );
    return `${label} for the lock ${code(state.lock ?? "", 200)}\n${ahead}`;
  }
  if (status === "running") return label;
  if (status === "awaiting_approval" || status === "needs_input") {
    const asked = [...state.openRequests].filter((request) => viewOf(request).namesPeopleIn === status);
    const people = asked.length > 0 && peopleIn(asked.map(({ who }) => who).reduce(together));
    return `${label} from ${people || "any participant"}`;
  }
  if (status === "scheduled") {
    const times = [...state.openRequests].flatMap(({ deadline }) => deadline ?? []);
    // Without a timer, one task polls while another is about to be retried.
    if (times.length === 0) return `*${badge(runBadges.running)}*`;
    const waiting = [...state.openRequests].flatMap(({ task = "" }) => state.tasks.get(task) ?? []);
    const next = date(times.reduce((one, other) => Math.min(one, other)));
    return lines(`${label} to go on ${next}`, waiting.length > 0 && `Until then: ${titlesOf(waiting)}`);
  }
  const place = queued ? `, number ${queued.number} in line as of ${date(queued.at, "{time}")}` : "";
  return `${label}${place}\n${inline(waitingFor(state), 500)}`;
}

/** Lines in as few sections as hold them. */
const packed = (all: string[]): KnownBlock[] =>
  paginate(all, { items: Infinity, weight: 2901 }, (line) => line.length + 1).map((some) =>
    section(lines(...some)),
  );

function sessions(state: RunState, links: Links): KnownBlock[] {
  const all = listedSessions(state);
  if (all.length < 2) return [];
  const rows = all.map((session) => {
    const { status, until } = sessionStatusOf(state, session);
    const thread = session.id === MAIN ? undefined : links.thread(session.id);
    const wait = status === "scheduled" && until !== undefined ? ` to go on ${date(until)}` : "";
    const line = `${link(thread, inline(session.name, 60))}: ${isStopped(state, session) ? "Stopped" : inWords(status)}${wait}`;
    return { line, isOver: session.id !== MAIN && status === "done" };
  });
  const listed = sortBy(rows, ["isOver"]).map(({ line }) => line);
  return [context(`*Sessions*\n${listOf(listed, 10, "\n")}`)];
}

const isAtWork = (state: RunState, session: Session): boolean =>
  canBeStopped(speakerOf(state, session)) && sessionStatusOf(state, session).status === "running";

function buttons(state: RunState): Button[] {
  const target = { run: state.id };
  const details = runButton("details", target);
  if (state.outcome ?? state.interruption) return [details];
  const canStop = listedSessions(state).some((session) => isAtWork(state, session));
  return [details, ...(canStop ? [runButton("stop", target)] : []), cancelButton(state)];
}

/** The first message of each branch's and consultation's thread. */
export function sessionRoots(state: RunState, links: Links): Message[] {
  const sessions = listedSessions(state).filter(({ id }) => id !== MAIN);
  if (sessions.length === 0) return [];
  const firstTasks = new Map([...state.tasks.values()].toReversed().map((task) => [task.session, task]));
  return sessions.map((session) => sessionRoot(state, session, links, firstTasks.get(session.id)));
}

function sessionRoot(state: RunState, session: Session, links: Links, task: TaskState | undefined): Message {
  const about = task
    ? plainTitle(task)
    : state.tasks.get(state.requests.get(session.approval ?? "")?.task ?? "")?.definition.title;
  const subject = about ? `: ${inline(about, 80)}` : "";
  const run = `${runTitle(state)}  ·  ${link(links.thread(MAIN), "Main thread")}`;
  const isConsultation = session.kind === "consultation";
  const isOver = isConsultation ? session.isClosed : session.assignment === undefined;
  const purpose = isConsultation
    ? "Ask the agent about the approval here. It can read, and can change nothing."
    : isStopped(state, session)
      ? "⏹️ Stopped. Write here to have its agent go on."
      : "This branch works beside the main thread. Write here to reach its agent.";
  const ending = isConsultation ? "Closed with the approval." : task ? badge(badgeOfTask(task)) : "Done.";
  const stop = isAtWork(state, session)
    ? runButton("stop", { run: state.id, session: session.id })
    : undefined;
  return {
    key: rootKey(session.id),
    place: { kind: "root", session: session.id },
    priority: isConsultation && !isOver ? "result" : "progress",
    text: notification(`${runName(state)}: ${session.name}`),
    blocks: [
      section(`${isConsultation ? "💬" : "🌿"} *${inline(session.name)}*${subject}`, stop),
      context(run, isOver ? ending : purpose),
    ],
  };
}
