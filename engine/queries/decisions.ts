// Who decided what in a run, for Details, the transcript and the API alike.
import { compact } from "es-toolkit/array";
import { z } from "zod";
import { ruleOf } from "../rules/requests/kinds/index.js";
import type { DecisionStep } from "../rules/requests/rule.js";
import type { Request, RunState } from "../rules/state.js";

export type { DecisionStep };

export const decisionSchema = z.object({
  at: z.iso.datetime(),
  request: z.string(),
  kind: z.string().describe("What kind of request it is."),
  task: z.string().optional(),
  decision: z.string().describe("How the request ended, or voted, lapsed, reassigned or escalated."),
  by: z
    .string()
    .nullable()
    .describe("A Slack user id. With lapsed, the voter, or null if the whole approval lapsed."),
  comment: z.string().optional(),
  to: z.array(z.string()).optional().describe("Whom it was reassigned to."),
});

/** What happened to a request before its outcome, in order. */
export const stepsOf = (request: Request): DecisionStep[] => ruleOf(request).history?.(request) ?? [];

export const undoingOf = (request: Request): DecisionStep[] => compact([ruleOf(request).undoing?.(request)]);

/** Oldest first. */
export function decisionsOf(state: RunState): (DecisionStep & { request: Request })[] {
  return [...state.requests.values()]
    .filter((request) => ruleOf(request).isAudited)
    .flatMap((request) => {
      const { outcome, closedAt: at = 0 } = request;
      const ending = outcome ? [{ at, decision: outcome.kind, by: outcome.by, comment: outcome.text }] : [];
      return [...stepsOf(request), ...ending, ...undoingOf(request)].map((step: DecisionStep) => ({
        ...step,
        request,
      }));
    })
    .sort((one, other) => one.at - other.at);
}
