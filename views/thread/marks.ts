import { isDesignSession, subjectOf } from "../../engine/design/workflow.js";
import { hasMocks } from "../../engine/rules/lookup.js";
import type { Call, Request, RunState } from "../../engine/rules/state.js";
import { code, inline } from "../text.js";

export const versionOf = (state: RunState): string =>
  state.version === null || isDesignSession(state) ? "" : ` v${state.version}`;

/** Design sessions all run one workflow, so each goes by the one that it works on. */
export const runName = (state: RunState): string =>
  isDesignSession(state) ? `${state.workflow.name}: ${subjectOf(state)}` : state.workflow.name;

export const runTitle = (state: RunState): string => `*${inline(runName(state), 100)}*${versionOf(state)}`;

/** The call that an answer to this request would send to its server, although the run is a test. */
export function realCallOf(state: RunState, request: Request | undefined): Call | undefined {
  if (!state.test || request?.holder.of !== "call") return undefined;
  const call = state.calls.get(request.holder.call);
  return call?.isMocked ? undefined : call;
}

/** In mrkdwn, for wherever a person decides on such a call. */
export function realCallWarning(state: RunState, request: Request): string | undefined {
  const call = realCallOf(state, request);
  if (!call) return undefined;
  const { name } = state.environment;
  const where = name === "default" ? "" : ` in ${code(name, 60)}`;
  return `⚠️ *This call is real.* The run is a test, but ${code(call.tool, 80)} has no mock, so it acts on the real system${where}.`;
}

/** Beside a `request`, the marks speak of its call where that differs from the run's others. */
export function marksOf(state: RunState, request?: Request): string[] {
  const { test, schedule, link } = state;
  return [
    test && "🧪 Test",
    realCallOf(state, request) ? "⚠️ Real call" : hasMocks(state) && "🎭 Mocked",
    test?.replies && "📜 Scripted",
    schedule && (schedule.isLate ? "⏰ Scheduled, late" : "⏰ Scheduled"),
    state.trigger && `🔔 By an event from ${inline(state.trigger.from, 100)}`,
    link && (link.kind === "retry" ? "🔁 Another try" : "↪️ Follow-up"),
  ].filter((mark) => typeof mark === "string");
}
