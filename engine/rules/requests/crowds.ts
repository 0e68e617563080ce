// An approval with many approvers. A copy of its card for each, and a place in its channel, would use up Slack's limits.
import { askersOf, keysFor } from "../people.js";
import type { Request, RunState } from "../state.js";

const MOST_COPIES = 5;

export const isCrowd = (approvers: unknown[] = []): boolean => approvers.length > MOST_COPIES;

export const hasCrowd = (request: Request): boolean =>
  request.kind === "approval" && isCrowd(request.eligible);

/** The keys of those who take part from the start, or through one of these requests. */
export function keysThrough(state: RunState, requests: Request[]): string[] {
  const first = [askersOf(state), state.workflow.participants ?? []].flat();
  return [
    ...first.flatMap((people) => keysFor(people)),
    ...requests.flatMap(({ who, role }) => keysFor(who, role)),
  ];
}
