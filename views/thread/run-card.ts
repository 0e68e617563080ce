import type { Button, KnownBlock } from "@slack/types";
import type { RunState, Session } from "../../engine/rules/state.js";
import { listedSessions, sessionStatusOf, statusOf, waitingFor } from "../../engine/rules/status.js";
import { runButton } from "../actions.js";
import { badge, runBadges, sessionLabels } from "../status.js";
import {
  actions,
  code,
  confirmation,
  context,
  date,
  header,
  inline,
  link,
  listOf,
  mention,
  section,
} from "../text.js";
import { marksOf, runTitle, versionOf } from "./marks.js";
import { type Links, type Message, notification } from "./message.js";
import { timeline } from "./timeline.js";
import { briefly } from "./values.js";

export const rootKey = (session: string): string => `root/${session}`;

export function runCard(state: RunState, links: Links, queuePosition?: number): Message {
  const { workflow, environment, finishedAt } = state;
  const status = statusOf(state);
  const place = queuePosition === undefined ? "" : `, number ${queuePosition} in line`;
  const isWaiting = finishedAt === undefined && status !== "running";
  const blocks = [
    header(`${workflow.name}${versionOf(state)}`),
    context(
      `Started by ${mention(state.initiator)} ${date(state.startedAt)}`,
      environment.name !== "default" && `Environment ${code(environment.name, 60)}`,
      ...marksOf(state),
      `Run ${code(state.id)}`,
    ),
    ...inputs(state),
    section(`*${badge(runBadges[status])}*${place}${isWaiting ? `\n${inline(waitingFor(state), 500)}` : ""}`),
    ...packed(timeline(state, links)),
    ...sessions(state, links),
    actions(buttons(state)),
  ];
  return {
    key: rootKey("main"),
    place: { kind: "root", session: "main" },
    priority: finishedAt === undefined ? "progress" : "closing",
    text: notification(`${workflow.name}: ${runBadges[status].label}`),
    blocks,
  };
}

/** Lines in as few sections as hold them. */
function packed(lines: string[]): KnownBlock[] {
  const texts: string[] = [];
  for (const line of lines) {
    const last = texts.at(-1);
    if (last !== undefined && last.length + line.length < 2900) texts[texts.length - 1] = `${last}\n${line}`;
    else texts.push(line);
  }
  return texts.map((text) => section(text));
}

function inputs({ inputs: values, workflow }: RunState): KnownBlock[] {
  const entries = Object.entries(values);
  const room = Math.min(400, Math.floor(1200 / Math.min(entries.length, 12)));
  const lines = entries.map(([name, value]) => {
    const title = workflow.inputs[name]?.title;
    return `${inline(typeof title === "string" ? title : name, 40)}: ${code(typeof value === "string" ? value : briefly(value), room)}`;
  });
  return lines.length > 0 ? [section(listOf(lines, 12, "\n"))] : [];
}

function sessionStatus(state: RunState, session: Session): string {
  const { status, until } = sessionStatusOf(state, session);
  return status === "scheduled" && until !== undefined
    ? `Scheduled until ${date(until)}`
    : sessionLabels[status];
}

function sessions(state: RunState, links: Links): KnownBlock[] {
  const all = listedSessions(state);
  if (all.length < 2) return [];
  const isOver = (session: Session): number =>
    Number(session.id !== "main" && sessionStatusOf(state, session).status === "done");
  const lines = all
    .toSorted((one, other) => isOver(one) - isOver(other))
    .map(
      (session) =>
        `${link(session.id === "main" ? undefined : links.thread(session.id), inline(session.name, 60))}: ${sessionStatus(state, session)}`,
    );
  return [context(`*Sessions*\n${listOf(lines, 10, "\n")}`)];
}

const isAtWork = (state: RunState, session: Session): boolean =>
  session.assignment !== undefined && sessionStatusOf(state, session).status === "running";

export function cancelButton(run: string): Button {
  const confirm = confirmation(
    "Cancel this run?",
    "What it has already done is not undone, and its clean-up tasks still run.",
    "Cancel run",
  );
  return runButton("cancel", { run }, { style: "danger", confirm });
}

function buttons(state: RunState): Button[] {
  const target = { run: state.id };
  const details = runButton("details", target);
  if (state.outcome !== undefined) return [details];
  const canStop = listedSessions(state).some((session) => isAtWork(state, session));
  return [details, ...(canStop ? [runButton("stop", target)] : []), cancelButton(state.id)];
}

/** The first message of a branch's or a consultation's thread. */
export function sessionRoot(state: RunState, session: Session, links: Links): Message {
  const run = `${runTitle(state)}  ·  ${link(links.thread("main"), "Main thread")}`;
  const isConsultation = session.kind === "consultation";
  const isOver = isConsultation ? session.isClosed : session.assignment === undefined;
  const purpose = isConsultation
    ? "Ask the agent about the approval here. It can read, and can change nothing."
    : "This branch works beside the main thread. Write here to reach its agent.";
  const ending = isConsultation ? "Closed with the approval." : "Done.";
  const stop =
    !isConsultation && !isOver ? runButton("stop", { run: state.id, session: session.id }) : undefined;
  return {
    key: rootKey(session.id),
    place: { kind: "root", session: session.id },
    priority: isConsultation && !isOver ? "result" : "progress",
    text: notification(`${state.workflow.name}: ${session.name}`),
    blocks: [
      section(`${isConsultation ? "💬" : "🌿"} *${inline(session.name)}*`, stop),
      context(run, isOver ? ending : purpose),
    ],
  };
}
