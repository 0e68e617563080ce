import type { KnownBlock } from "@slack/types";
import type { RunState } from "../../engine/rules/state.js";
import { listedSessions, sessionStatusOf } from "../../engine/rules/status.js";
import type { Health } from "../../engine/workers/records.js";
import { healthLine } from "../home/outside.js";
import { sourceLabels } from "../home/run-row.js";
import { dotted, elapsed, inWords, lines, type Row, table } from "../layout.js";
import { taskTitle } from "../tasks.js";
import { code, codes, count, date, inline, mention, preformatted, section, truncate } from "../text.js";
import { asText } from "../thread/values.js";

export function technicalBlocks(state: RunState, healths: Map<string, Health>): KnownBlock[] {
  const sessions = listedSessions(state).map((session): Row => [
    `${inline(session.name, 80)} ${code(session.id)}`,
    dotted(
      inWords(sessionStatusOf(state, session).status),
      count(session.history.length, "message"),
      session.compaction && "summarised",
    ),
  ]);
  const titled = (rows: Row[], heading: Row): KnownBlock[] => (rows.length > 0 ? table(rows, heading) : []);
  return [
    ...table(factRows(state)),
    ...workerBlocks(state, healths),
    ...titled(sessions, ["Session", "State"]),
    ...titled(serverSessionRows(state), ["MCP server", "This run's session"]),
    ...titled(attemptRows(state), ["Tried more than once", "Attempts"]),
    ...titled(stepRows(state), ["Model step", "Ending"]),
  ];
}

function factRows(state: RunState): Row[] {
  const cutOff = [...state.steps.values()].filter(({ finishReason }) => finishReason === "length").length;
  const facts = {
    "Run id": code(state.id),
    Source: dotted(
      sourceLabels[state.source],
      state.chat && (state.chat.isDirect ? "answered in a direct message" : "answered in its thread"),
      state.schedule && code(state.schedule.cron),
      state.schedule?.isLate && "late",
      state.trigger && inline(state.trigger.from, 100),
      state.trigger?.key && `key ${code(state.trigger.key, 200)}`,
      state.laterEvents > 0 && count(state.laterEvents, "later event"),
    ),
    Environment: code(state.environment.name),
    Audience: state.audience === "channel" ? "The channel" : "Participants",
    [state.link?.kind === "retry" ? "Replaces" : "Follows"]: state.link && code(state.link.run),
    Lock: state.lock && code(state.lock),
    Deadline: state.deadline !== undefined && date(state.deadline),
    [state.workflow.limits.timeout === undefined ? "Agents' working time" : "Working time"]: elapsed(
      state.clock.spent,
    ),
    "Output-limit stops": String(cutOff),
    "Log position": String(state.position),
  };
  return Object.entries(facts).flatMap(([name, value]): Row[] => (value ? [[`*${name}*`, value]] : []));
}

function serverSessionRows({ serverSessions }: RunState): Row[] {
  return [...serverSessions].map(([server, { live, openings, repeatedReads, lostAt }]): Row => [
    code(server, 80),
    dotted(
      inWords(live?.status ?? "closed"),
      openings > 1 && `opened ${openings} times`,
      repeatedReads > 0 && `rebuilt with ${count(repeatedReads, "read")}`,
      lostAt !== undefined && "lost what earlier calls had set up",
    ),
  ]);
}

function attemptRows(state: RunState): Row[] {
  const tasks = [...state.tasks.values()].filter(({ pass, retries }) => pass > 1 || retries > 0);
  const calls = [...state.calls.values()].filter(({ attempt }) => attempt > 1);
  return [
    ...tasks.map((task): Row => [
      taskTitle(task),
      dotted(`Pass ${task.pass}`, count(task.retries, "retry", "retries")),
    ]),
    ...calls.map((call): Row => [`${code(call.tool, 80)} ${code(call.id)}`, `Tried ${call.attempt} times`]),
  ];
}

function stepRows(state: RunState): Row[] {
  return [...state.steps.values()].map((step): Row => {
    const ending =
      step.finishReason === "length"
        ? "Stopped at the output limit"
        : inline(step.error ?? step.finishReason ?? "Ended", 200);
    return [
      dotted(
        code(step.id),
        step.task && `task ${code(step.task, 60)}`,
        step.agent && `agent ${code(step.agent, 60)}`,
      ),
      step.finishedAt === undefined ? "Under way" : dotted(ending, elapsed(step.finishedAt - step.startedAt)),
    ];
  });
}

function workerBlocks(state: RunState, healths: Map<string, Health>): KnownBlock[] {
  const earlier = new Map<string | undefined, string[]>();
  return [...state.requests.values()].flatMap((work) => {
    if (work.kind !== "worker") return [];
    const task = state.tasks.get(work.task ?? "");
    const { claim } = work;
    const health = claim && healths.get(claim.id);
    const about = lines(
      dotted(`*${task ? taskTitle(task) : "Worker"}*`, `pool ${code(work.pool)}`, inWords(work.state)),
      claim
        ? `Claimed by ${code(claim.worker)} for ${mention(claim.by)}, ${date(claim.at)}`
        : "No worker holds it.",
      claim && `Health: ${health ? healthLine(health) : "signed off"}`,
      claim && `Capabilities: ${words(claim.capabilities) || "none named"}`,
      claim && changeSince(earlier.get(work.task), claim.capabilities),
    );
    if (claim) earlier.set(work.task, claim.capabilities);
    const details = Object.entries(work.details ?? {}).map(([name, value]) => `${name}: ${asText(value)}`);
    return [
      section(about),
      ...(details.length > 0 ? [preformatted(truncate(details.join("\n"), 2900))] : []),
    ];
  });
}

const words = (names: string[]): string => codes(names, 15, 40, " ");

function changeSince(before: string[] | undefined, now: string[]): string | undefined {
  if (!before) return undefined;
  const gained = words(now.filter((name) => !before.includes(name)));
  const lost = words(before.filter((name) => !now.includes(name)));
  return `Since the last attempt: ${dotted(gained && `gained ${gained}`, lost && `lost ${lost}`) || "no change"}`;
}
