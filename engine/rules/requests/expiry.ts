// A call's approval has minutes, so its time runs only once somebody could see it.
import { clamp } from "es-toolkit/math";
import { accepted, type Notice, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { approvalOf } from "../lookup.js";
import type { Approval, Request } from "../state.js";

export const isUnseen = (request: Request): boolean =>
  request.kind === "approval" && request.deadline === undefined && !request.outcome;

/**
 * The time from which it counts, if it is first posted at `at`. It is rounded up to a step, so that a card which is
 * drawn a little before it is posted has the true deadline, and needs no edit.
 */
export function countsFrom({ openedAt, expiresAfter = 0 }: Approval, at: number): number {
  const step = clamp(Math.round(expiresAfter / 10), 1000, 30_000);
  return openedAt + Math.ceil(Math.max(0, at - openedAt) / step) * step;
}

export function deadlineIfSeenAt(request: Request, at: number): number | undefined {
  if (request.kind !== "approval" || request.expiresAfter === undefined) return request.deadline;
  return request.deadline ?? countsFrom(request, at) + request.expiresAfter;
}

export function takeSeen(decision: Decision, { request, at }: Extract<Notice, { type: "seen" }>): Result {
  const approval = approvalOf(decision.state, request);
  const deadline = isUnseen(approval) && deadlineIfSeenAt(approval, at);
  if (deadline) decision.emit({ type: "request_seen", request, deadline });
  return accepted;
}
