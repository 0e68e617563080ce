import type { KnownBlock } from "@slack/types";
import type { Activity } from "../../engine/queries/activity.js";
import type { Invocation } from "../../engine/store/invocation.js";
import type { RunState } from "../../engine/rules/state.js";
import { dotted, elapsed, inWords, lines, type Row, table } from "../layout.js";
import { badge, riskBadges } from "../status.js";
import { code, context, date, inline, listOf, MAX_NAMES, mention, section, unstyled } from "../text.js";
import { peopleBehind } from "../thread/calls.js";

export function activityBlocks(activity: Activity[]): KnownBlock[] {
  if (activity.length === 0)
    return [section("No tool has been called, and no work handed to another agent.")];
  const rows = activity.map((row): Row => [
    lines(
      `*${inWords(row.type)}* ${row.tool ? code(row.tool, 80) : `to ${code(row.handoff ?? "", 80)}`}`,
      dotted(
        `Step ${row.step}`,
        date(Date.parse(row.at), "{time_secs}"),
        `task ${code(row.task, 60)}`,
        row.agent && `agent ${code(row.agent, 60)}`,
      ),
    ),
    lines(
      dotted(inWords(row.status), row.latencyMs !== undefined && elapsed(row.latencyMs)),
      ...peopleBehind(row),
      row.error && unstyled(row.error, 300),
    ),
  ]);
  return table(rows, ["Step", "Status"]);
}

export function invocationBlocks(state: RunState, invocations: Invocation[]): KnownBlock[] {
  const note = state.test ? [context("Mocked calls are not listed.")] : [];
  if (invocations.length === 0) return [section("No call to a tool has been allowed or denied."), ...note];
  const rows = invocations.map((call): Row => [
    lines(
      `*${inline(call.tool, 80)}* on ${code(call.server, 60)}`,
      dotted(badge(riskBadges[call.risk]), call.task && `task ${code(call.task, 60)}`),
      call.as && (call.as === "shared" ? "With the shared sign-in" : `As ${mention(call.as)}`),
      `Digest ${code(call.argumentsDigest.slice(0, 16))}`,
    ),
    lines(
      call.decision === "denied"
        ? "*Denied*"
        : dotted("*Allowed*", inWords(call.outcome), call.attempts > 1 && `${call.attempts} attempts`),
      call.certificate && `Certificate ${code(call.certificate.id)}, ${authorityOf(call.certificate)}`,
      ...peopleBehind(call),
      !call.certificate && call.reason !== null && unstyled(call.reason, 300),
    ),
  ]);
  return [...table(rows, ["Tool", "Decision"]), ...note];
}

function authorityOf({ authority, by = [] }: NonNullable<Invocation["certificate"]>): string {
  const people = listOf(by.map(mention), MAX_NAMES);
  if (authority === "approval") return `approved by ${people}`;
  return people ? `confirmed by ${people}` : "on the initiator's authority";
}
