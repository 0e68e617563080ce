// The audit record holds digests of arguments, never their values, because it outlives the run.
import { createHmac, createSecretKey } from "node:crypto";
import { askersBehind } from "../rules/access.js";
import { callPeopleOf } from "../rules/calls/call-people.js";
import type { Commit, Event } from "../rules/events.js";
import { known } from "../rules/lookup.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import { stringifyJson } from "../workflow/json-text.js";
import { splitTool } from "../workflow/tool-names.js";
import type { Call, RunState } from "../rules/state.js";
import { isObject } from "../workflow/json.js";
import type { JsonObject } from "../workflow/types.js";
import { commitId } from "./commit-ids.js";
import type { DecisionRecord, InvocationRecord } from "./records.js";

const inKeyOrder = (_key: string, value: unknown): unknown =>
  isObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
    : value;

export type Digest = (args: JsonObject) => string;

export function digestWith(key: string): Digest {
  const digests = new WeakMap<JsonObject, string>();
  const secret = createSecretKey(key, "utf8");
  return (args) => {
    const digest =
      digests.get(args) ?? createHmac("sha256", secret).update(stringifyJson(args, inKeyOrder)).digest("hex");
    digests.set(args, digest);
    return digest;
  };
}

type Context = Pick<
  DecisionRecord,
  "run" | "position" | "workflow" | "version" | "isTest" | "initiator" | "for"
>;

function contextOf({ id, position, workflow, version, test, initiator, onBehalfOf }: RunState): Context {
  return {
    run: id,
    position,
    workflow: workflow.name,
    version,
    isTest: test !== undefined,
    initiator: initiator.id,
    ...(onBehalfOf && { for: onBehalfOf.id }),
  };
}

const grounds = { initiator: "The workflow allows it without approval.", approval: "It was approved." };

/** A call that waits for its approval is neither allowed nor denied yet, and a mocked one reaches no server. */
export function invocationRow(state: RunState, call: Call, digest: Digest): InvocationRecord | undefined {
  if (call.isMocked || call.status === "awaiting_approval") return undefined;
  const { server, name } = splitTool(call.tool);
  // The initiator can still refuse their sign-in to a call that has its certificate.
  const isRefused = call.attempt === 0 && (call.status === "rejected" || call.status === "expired");
  const certificate = isRefused ? undefined : state.certificates.get(call.certificate ?? "");
  const approval = certificate?.authority.kind === "approval" ? certificate.authority : undefined;
  return {
    _id: `${state.id}/${call.id}`,
    ...contextOf(state),
    type: "invocation",
    at: call.proposedAt,
    task: call.task,
    server,
    tool: name,
    risk: call.risk,
    ...(call.as && { as: call.as === "person" ? state.initiator.id : call.as }),
    decision: certificate ? "allowed" : "denied",
    reason: certificate ? grounds[certificate.authority.kind] : (call.reason ?? null),
    certificate: certificate
      ? {
          id: certificate.id,
          authority: certificate.authority.kind,
          request: approval?.request,
          by: approval?.by.map(({ id }) => id),
        }
      : null,
    outcome: call.status,
    attempts: call.attempt,
    ...callPeopleOf(call),
    argumentsDigest: digest(call.args),
  };
}

type Decided = Pick<DecisionRecord, "decision" | "by" | "comment" | "to" | "request">;

function decidedIn(state: RunState, event: Event, isStart: boolean): Decided | undefined {
  switch (event.type) {
    case "request_voted":
      return { request: event.request, decision: "voted", by: event.by.id, comment: event.comment };
    case "request_closed":
      return {
        request: event.request,
        decision: event.outcome.kind,
        by: event.outcome.by?.id ?? null,
        comment: event.outcome.text,
      };
    case "request_reassigned":
      return { request: event.request, decision: "reassigned", by: event.by.id, to: event.to };
    case "request_escalated":
      return {
        request: event.request,
        decision: "escalated",
        by: null,
        to: [...event.to.users, ...event.to.groups],
      };
    case "task_lapsed": {
      const request = known(state.requests, event.approval);
      const comment = ruleOf(request).undoing?.(request)?.comment;
      return { request: request.id, decision: "lapsed", by: null, comment };
    }
    case "run_interrupted":
      if (event.by) return { decision: event.outcome, by: event.by.id };
      return event.outcome === "canceled"
        ? { decision: "canceled", by: null, comment: event.reason }
        : undefined;
    // A lock's key is left out, since it may hold the values of inputs.
    case "lock_queued":
      return isStart ? { decision: "queued", by: null } : undefined;
    case "lock_taken":
      return { decision: "lock_taken", by: null };
    case "run_deleted":
      return { decision: "deleted", by: event.by };
    default:
      return undefined;
  }
}

export function decisionRows(
  state: RunState,
  { position, at, events }: Commit,
  digest: Digest,
): DecisionRecord[] {
  return events.flatMap((event, index) => {
    const decided = decidedIn(state, event, events[0]?.type === "run_started");
    const request = decided?.request === undefined ? undefined : known(state.requests, decided.request);
    const kind = request?.kind ?? "run";
    if (!decided || (request && !ruleOf(request).isAudited)) return [];
    const permits = (request && ruleOf(request).shownCalls?.(state, request))?.map(({ tool, args }) => ({
      tool,
      argumentsDigest: digest(args),
    }));
    const _id = `${commitId(state.id, position)}/${index}`;
    const row: DecisionRecord = {
      _id,
      ...contextOf(state),
      type: "decision",
      position,
      at,
      task: request?.task,
      kind,
      ...decided,
      askedBy: request && askersBehind(request)?.map(({ id }) => id),
      permits,
    };
    const lapsed = "lapsed" in event ? (event.lapsed ?? []) : [];
    const lapse = { decision: "lapsed", comment: "The voter was no longer eligible.", to: undefined };
    return [...lapsed.map((by) => ({ ...row, ...lapse, _id: `${_id}/${by}`, by })), row];
  });
}
