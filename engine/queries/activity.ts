import { z } from "zod";
import type { Call, Handoff, RunState } from "../rules/state.js";
import { callPeopleOf, callPeopleSchema } from "../rules/calls/call-people.js";
import { iso } from "./shapes.js";

export const activitySchema = z.object({
  step: z.number().describe("Its place in the timeline, from 1."),
  type: z.enum(["tool_call", "transfer", "delegation", "route_error"]),
  at: z.iso.datetime(),
  task: z.string(),
  agent: z.string().optional().describe("The sub-agent that acted."),
  handoff: z.string().optional().describe("The sub-agent that was handed the work."),
  tool: z.string().optional(),
  status: z.string(),
  latencyMs: z.number().optional(),
  error: z.string().optional(),
  ...callPeopleSchema.shape,
});

export type Activity = z.infer<typeof activitySchema>;
type Row = Omit<Activity, "step">;

/** The routing timeline: which agent called which tool or handed over to whom, and what came of it. */
export function activityOf(state: RunState): Activity[] {
  return [...state.handoffs.map(handoffRow), ...[...state.calls.values()].map(callRow)]
    .sort((one, other) => Date.parse(one.at) - Date.parse(other.at))
    .map((row, index) => ({ step: index + 1, ...row }));
}

export function callRow(call: Call): Row {
  const { task, agent, tool, status, startedAt, finishedAt } = call;
  return {
    type: "tool_call",
    at: iso(call.proposedAt),
    task,
    agent,
    tool,
    status,
    latencyMs: startedAt !== undefined && finishedAt !== undefined ? finishedAt - startedAt : undefined,
    error: status === "succeeded" ? undefined : call.reason,
    ...callPeopleOf(call),
  };
}

export function handoffRow({ type, at, task, from, to, error }: Handoff): Row {
  const status = type === "route_error" ? "failed" : "succeeded";
  return { type, at: iso(at), task, agent: from, handoff: to, status, error };
}
