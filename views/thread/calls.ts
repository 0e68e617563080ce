import type { KnownBlock } from "@slack/types";
import { countBy, groupBy, sortBy, union } from "es-toolkit/array";
import { anyItemOf } from "../../engine/queries/items.js";
import { type CallPeople, callPeopleOf } from "../../engine/rules/calls/call-people.js";
import type { Call, CallStatus } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { number } from "../layout.js";
import type { Badge } from "../status.js";
import { code, listOf, mention, section, spaced, unstyled } from "../text.js";
import { argumentsInBrief } from "./values.js";

const callBadges: Record<CallStatus, Badge> = {
  denied: { emoji: "⛔", label: "denied" },
  awaiting_approval: { emoji: "✋", label: "waiting for approval" },
  cleared: { emoji: "🔵", label: "running" },
  started: { emoji: "🔵", label: "running" },
  asking: { emoji: "💬", label: "waiting for an answer" },
  unknown: { emoji: "❓", label: "outcome unknown" },
  succeeded: { emoji: "✅", label: "done" },
  failed: { emoji: "❌", label: "failed" },
  rejected: { emoji: "🚫", label: "rejected" },
  expired: { emoji: "⌛", label: "expired" },
  withdrawn: { emoji: "➖", label: "withdrawn" },
};

const inFlight = new Set<CallStatus>(["awaiting_approval", "cleared", "started", "asking", "unknown"]);
export const isSettled = (call: Call): boolean => !inFlight.has(call.status);

/** In mrkdwn: who had the call sent again, and who or what vouched for its outcome. */
export function peopleBehind({ sentAgainBy, sentAnywayBy, vouchedBy, verifiedBy }: CallPeople): string[] {
  const all = (people: string[]): string => listOf([...new Set(people.map(mention))], 5);
  return [
    sentAgainBy && `Send again chosen by ${all(sentAgainBy)}`,
    sentAnywayBy && `Send anyway chosen by ${all(sentAnywayBy)}`,
    vouchedBy && `as confirmed by ${mention(vouchedBy)}, not by the tool`,
    verifiedBy && "verified by a read, as the tool gave no answer",
  ].filter((remark) => remark !== undefined);
}

/** One line of mrkdwn, of under 450 characters. */
export function callLine(call: Call): string {
  const { emoji, label } = callBadges[call.status];
  // The card that asks about an unknown outcome gives its reason.
  const reason = call.status !== "unknown" && call.reason;
  return spaced(
    `${emoji} ${code(call.tool, 80)} ${argumentsInBrief(call.args)}`,
    call.status !== "succeeded" && label + (reason ? `: ${unstyled(reason, 160)}` : ""),
    ...peopleBehind(callPeopleOf(call)),
    call.isInFreshSession && "in a fresh session",
    call.isMocked && "mocked",
  );
}

/** Up to this many calls that one task of a list made are each given a line. */
const SHORT_LIST = 3;

/** A line of mrkdwn for each call, or for all the items of a list whose calls went the same way. */
export function callLines(calls: Call[]): string[] {
  const alike = groupBy(calls, (call) =>
    call.task === anyItemOf(call.task)
      ? call.id
      : stringifyJson([
          anyItemOf(call.task),
          call.tool,
          call.status,
          call.isInFreshSession,
          Object.keys(callPeopleOf(call)),
        ]),
  );
  return Object.values(alike).flatMap((some) =>
    some.length <= SHORT_LIST
      ? some.map(callLine)
      : `${callLine(some[0]!)}  ·  *and ${number(some.length - 1)} more like it*`,
  );
}

/** Taken from the log, whatever the model may have claimed. */
export function callReport(calls: Call[]): KnownBlock[] {
  if (calls.length === 0) return [];
  const isListed = (call: Call): boolean => call.risk !== "read" || call.status !== "succeeded";
  const listed = callLines(sortBy(calls.filter(isListed), [({ status }) => status !== "unknown"]));
  const tally = countBy(calls, ({ status }) => status);
  const totals = union<CallStatus>(["succeeded"], Object.keys(callBadges) as CallStatus[])
    .filter((status) => tally[status])
    .map(
      (status) => `${number(tally[status])} ${status === "succeeded" ? "made" : callBadges[status].label}`,
    );

  const reads = new Map<string, number>();
  for (const call of calls) if (!isListed(call)) reads.set(call.tool, (reads.get(call.tool) ?? 0) + 1);
  const readTools = [...reads].map(
    ([tool, times]) => `${code(tool, 60)}${times > 1 ? ` ×${number(times)}` : ""}`,
  );

  const lines: string[] = [];
  let room = 2000;
  for (const line of listed.slice(0, 15)) if ((room -= line.length) > 0) lines.push(line);
  if (listed.length > lines.length) lines.push(`…and ${listed.length - lines.length} more, in Details.`);
  if (readTools.length > 0) lines.push(`👁️ Read with ${listOf(readTools, 8)}`);
  return [section([`*Tool calls:* ${totals.join(", ")}`, ...lines].join("\n"))];
}
