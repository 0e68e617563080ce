// Who decided what in a run, for Details, the transcript and the API alike.
import { z } from "zod";
import type { Person } from "../rules/people.js";
import type { Approval, OutcomeKind, Request, RunState } from "../rules/state.js";

/** One thing that a person did with a request, or that became of their vote. */
export interface DecisionStep {
  at: number;
  decision: OutcomeKind | "voted" | "lapsed" | "reassigned" | "escalated";
  by?: Person;
  comment?: string;
  to?: Person[];
}

export const decisionSchema = z.object({
  at: z.iso.datetime(),
  request: z.string(),
  kind: z.string().describe("What kind of request it is."),
  task: z.string().optional(),
  decision: z.string().describe("How the request ended, or voted, lapsed, reassigned or escalated."),
  by: z.string().nullable().describe("A Slack user id. With lapsed, the voter."),
  comment: z.string().optional(),
  to: z.array(z.string()).optional().describe("Whom it was reassigned to."),
});

function stepsOfApproval({ votes, lapses = [], reassignments = [], escalatedAt }: Approval): DecisionStep[] {
  const lapsed = lapses.flatMap(({ vote, at }): DecisionStep[] => [
    { ...vote, decision: "voted" },
    { at, decision: "lapsed", by: vote.by },
  ]);
  return [
    ...(escalatedAt === undefined ? [] : [{ at: escalatedAt, decision: "escalated" as const }]),
    ...reassignments.map((reassignment): DecisionStep => ({ ...reassignment, decision: "reassigned" })),
    ...lapsed,
    ...votes.map((vote): DecisionStep => ({ ...vote, decision: "voted" })),
  ].sort((one, other) => one.at - other.at);
}

/** What happened to a request before its outcome, in order. */
export const stepsOf = (request: Request): DecisionStep[] =>
  request.kind === "approval" ? stepsOfApproval(request) : [];

/** Requests that ask for a decision, where the others ask for information or only wait. */
export const isDecision = ({ kind }: Request): boolean =>
  ["approval", "recovery", "budget", "stall", "elicitation"].includes(kind);

/** Oldest first. */
export function decisionsOf(state: RunState): (DecisionStep & { request: Request })[] {
  return [...state.requests.values()]
    .filter(isDecision)
    .flatMap((request) => {
      const { outcome, closedAt: at = 0 } = request;
      const ending = outcome ? [{ at, decision: outcome.kind, by: outcome.by, comment: outcome.text }] : [];
      return [...stepsOf(request), ...ending].map((step: DecisionStep) => ({ ...step, request }));
    })
    .sort((one, other) => one.at - other.at);
}
