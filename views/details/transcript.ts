// A run as plain text: as a file for people, and in short for the agents of a follow-up.
import { compact } from "es-toolkit/array";
import { type DecisionStep, stepsOf, undoingOf } from "../../engine/queries/decisions.js";
import { askersBehind } from "../../engine/rules/access.js";
import { MAIN, topTasksOf } from "../../engine/rules/lookup.js";
import type { Person } from "../../engine/rules/people.js";
import type { Call, Message, Request, RunState, TaskState } from "../../engine/rules/state.js";
import { statusOf } from "../../engine/rules/status.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { lines } from "../layout.js";
import { viewOf } from "../requests/index.js";
import { plainTitle } from "../tasks.js";
import { count, truncate } from "../text.js";
import type { PermitGroup } from "../thread/permit-groups.js";
import { termOf } from "../thread/shown.js";
import { asText } from "../thread/values.js";

const LONGEST_RECAP = 20_000;
const LONGEST_PART = 2000;

const time = (at: number): string => new Date(at).toISOString();

/** Whatever a person, model or tool wrote is indented, so that it cannot pass for a line of ours. */
const quote = (text: string): string => text.replace(/^/gm, "    ");

const named = (...people: Person[]): string => people.map(({ name, id }) => `${name} (${id})`).join(", ");

export function transcriptOf(state: RunState): string {
  const message = state.link?.message;
  const requests = [...state.requests.values()].map((request) => requestText(state, request));
  const sessions = [...state.sessions.values()].flatMap(({ name, history, turn }) => {
    const messages: Message[] = turn ? [...history, { role: "assistant", parts: turn.parts }] : history;
    return chapter(`Session ${name}`, messages.map(messageText));
  });
  return `${[
    headline(state),
    ...chapter("Follow-up message", message ? [`${named(message.by)}:\n${quote(message.text)}`] : []),
    ...chapter("Inputs", [quote(asText(state.inputs))]),
    ...chapter("Outputs", state.outputs ? [quote(asText(state.outputs))] : []),
    ...chapter("Tasks", taskTexts([...state.tasks.values()])),
    ...chapter("Decisions and answers", requests),
    ...chapter("Tool calls", [...state.calls.values()].map(callText)),
    ...sessions,
  ].join("\n\n")}\n`;
}

/** What a follow-up's agents are told. The end of a run says most, so it is the beginning that gets cut. */
export function recapOf(state: RunState): string {
  const replies = [...state.entries.values()].flatMap((entry) =>
    entry.kind === "reply" && entry.session === MAIN && entry.text ? [entry.text] : [],
  );
  const lastReplies = replies.slice(-3).map((text) => quote(truncate(text, LONGEST_PART)));
  const body = [
    ...chapter("What it had been told", state.context ? [quote(state.context)] : []),
    ...chapter("Its agent's last replies", lastReplies),
    ...chapter("Its tasks", taskTexts(topTasksOf(state), LONGEST_PART)),
    ...chapter("Its outputs", state.outputs ? [quote(truncate(asText(state.outputs), LONGEST_PART))] : []),
  ].join("\n\n");
  return lines(
    "This run follows up on an earlier one.",
    headline(state),
    `Inputs: ${truncate(stringifyJson(state.inputs), LONGEST_PART)}\n`,
    body.length > LONGEST_RECAP ? `…${body.slice(-LONGEST_RECAP).replace(/^[\udc00-\udfff]/, "")}` : body,
  );
}

const chapter = (title: string, parts: string[]): string[] =>
  parts.length > 0 ? [`== ${title} ==`, ...parts] : [];

function headline(state: RunState): string {
  return lines(
    `Run ${state.id} of ${state.workflow.name} ${state.version === null ? "(test)" : `v${state.version}`}: ${statusOf(state)}`,
    `Started ${time(state.startedAt)} by ${named(state.initiator)}${state.onBehalfOf ? ` for ${named(state.onBehalfOf)}` : ""}`,
    state.ahead && "Queued for its lock, which it has not had",
    state.queuedUntil !== undefined && `Queued for its lock until ${time(state.queuedUntil)}`,
    state.finishedAt !== undefined && `Finished ${time(state.finishedAt)}`,
  );
}

function taskTexts(tasks: TaskState[], longest = Infinity): string[] {
  return tasks.map((task) => {
    const { status, summary, failure, output, shown = [] } = task;
    const terms = shown.map(termOf).map(({ label, exact }) => lines(label, exact));
    const parts = compact([summary, failure?.message, output !== undefined && asText(output), ...terms]);
    return lines(`${plainTitle(task)}: ${status}`, ...parts.map((part) => quote(truncate(part, longest))));
  });
}

function callsIn({ permits }: PermitGroup): string {
  const [{ tool, risk }] = permits;
  return `${tool} (${risk})${permits.length > 1 ? `, for each of ${count(permits.length, "item")}` : ""}`;
}

function requestText(state: RunState, request: Request): string {
  const { id, kind, task, outcome, openedAt, closedAt = openedAt } = request;
  const [view, askers] = [viewOf(request), askersBehind(request)];
  const by = outcome?.by ? ` by ${named(...(view.voters?.(request, outcome) ?? [outcome.by]))}` : "";
  const values = outcome && view.shownAnswer(outcome, request).values;
  const asked = compact(view.fullTerms(request, state)).map((term) => {
    if (typeof term === "string") return quote(term);
    return quote(lines(term.group ? callsIn(term.group) : term.label, term.exact));
  });
  return lines(
    `${time(closedAt)} ${kind} ${id}${task ? ` of ${task}` : ""}: ${outcome?.kind ?? "open"}${by}`,
    askers && `  at the request of ${named(...askers)}`,
    outcome?.text && quote(outcome.text),
    ...[...stepsOf(request), ...undoingOf(request)].map(stepText),
    values !== undefined && quote(asText(values)),
    asked.length > 0 && lines("It asked:", ...asked),
  );
}

function stepText({ at, decision, by, to, comment }: DecisionStep): string {
  const person = by ? named(by) : "";
  const what =
    decision === "lapsed" && by
      ? `the vote of ${person} lapsed, as they were no longer eligible`
      : `${decision}${person && ` by ${person}`}${to ? ` to ${named(...to)}` : ""}`;
  return lines(`  ${time(at)} ${what}`, comment && quote(comment));
}

function callText(call: Call): string {
  return lines(
    `${time(call.proposedAt)} ${call.tool} for ${call.task}: ${call.status}${call.isMocked ? " (mocked)" : ""}`,
    quote(asText(call.args)),
    call.sentAgainBy && `Send again was chosen by ${named(...call.sentAgainBy)}.`,
    call.sentAnywayBy && `Send anyway was chosen by ${named(...call.sentAnywayBy)}.`,
    call.settledBy && `No answer came. ${named(call.settledBy)} vouched for this outcome.`,
    call.isVerified && `No answer came. The read ${call.evidence} verified that it happened.`,
    call.verifies && `This is the read ${call.id}, made to verify a call that had no answer.`,
    call.reason && `Reason:\n${quote(call.reason)}`,
    call.output !== undefined && `Result:\n${quote(asText(call.output))}`,
  );
}

function messageText(message: Message): string {
  switch (message.role) {
    case "user":
      return `${message.from ? named(message.from) : "Threadrun"}:\n${quote(message.text)}`;
    case "tool":
      return lines(
        ...message.replies.map(
          ({ name, text, isError }) => `${isError ? "Error" : "Result"}:\n${quote(`${name}: ${text}`)}`,
        ),
      );
    case "assistant":
      return lines(
        ...message.parts.map((part) =>
          part.type === "tool"
            ? `Agent uses:\n${quote(`${part.name} ${stringifyJson(part.input)}`)}`
            : part.type === "text" && `Agent:\n${quote(part.text)}`,
        ),
      );
  }
}
