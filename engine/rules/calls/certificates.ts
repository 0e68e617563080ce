import { isDeepStrictEqual } from "node:util";
import type { Decision } from "../decision.js";
import { taskOf } from "../lookup.js";
import type { Approval, Authority, Call, Certificate, RunState } from "../state.js";

export function authorityOf(approval: Approval): Authority {
  return { kind: "approval", request: approval.id, by: approval.votes.map((vote) => vote.by) };
}

export function issue(decision: Decision, terms: Omit<Certificate, "id">): string {
  const id = `k${decision.state.certificates.size + 1}`;
  decision.emit({ type: "call_certificate_issued", certificate: { id, ...terms } });
  return id;
}

/** The right to make this very call, once. */
export function issueOnce(
  decision: Decision,
  call: Pick<Call, "task" | "tool" | "args">,
  authority: Authority,
): string {
  const { task, tool, args } = call;
  return issue(decision, { task, tool, args, authority, isExact: true, usesLeft: 1 });
}

export function findCertificate(
  state: RunState,
  call: Call,
  matches: (certificate: Certificate) => boolean,
): string | undefined {
  const { certificates } = taskOf(state, call);
  return certificates.find((own) => own.tool === call.tool && own.usesLeft !== 0 && matches(own))?.id;
}

/** One that an approved plan left for exactly this call. */
export function findExact(state: RunState, call: Call): string | undefined {
  return findCertificate(state, call, ({ isExact, args }) => isExact && isDeepStrictEqual(args, call.args));
}
