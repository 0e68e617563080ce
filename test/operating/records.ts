// Stored runs without their logs, for tests and measurements of the queries alone.
import { facetsOf } from "../../engine/store/listing.js";
import { type Actor, keysFor, only } from "../../engine/rules/people.js";
import { endings } from "../../engine/rules/state.js";
import type { RunRecord } from "../../engine/store/records.js";

export const actor = (id: string, more: Partial<Actor> = {}): Actor => ({
  id,
  name: id,
  isMember: true,
  roles: ["requester", "approver"],
  groups: [],
  ...more,
});

const tokens = (amount: number) => ({
  inputTokens: amount,
  outputTokens: amount,
  cachedTokens: 0,
  cost: amount / 100,
});

export function runRecord(id: string, given: Partial<RunRecord> = {}): RunRecord {
  const {
    status = "completed",
    startedAt = 1000,
    workflow = "deploy",
    isTest = false,
    initiator = { id: "U1", name: "initiator" },
  } = given;
  const outcome = endings.find((ending) => ending === status);
  const usage = { settled: tokens(10), estimated: tokens(1) };
  const record = {
    _id: id,
    position: 1,
    workflow,
    version: 1,
    tags: [],
    environment: "default",
    source: "command" as const,
    initiator,
    audience: "channel" as const,
    status,
    participants: keysFor(only(initiator.id)),
    watchers: [],
    isTest,
    isMocked: false,
    isArchived: false,
    conversation: id,
    startedAt,
    updatedAt: startedAt,
    usage,
    ...(outcome && { finishedAt: startedAt + 500 }),
    ...(outcome &&
      !isTest && {
        tally: { workflow, outcome, leadTime: 500, usage, failures: outcome === "failed" ? { tool: 1 } : {} },
      }),
    ...given,
  };
  return { ...record, facets: facetsOf(record) };
}
