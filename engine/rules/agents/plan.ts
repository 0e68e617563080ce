// `request_approval`: one decision for a list of exact calls.
import { isDeepStrictEqual } from "node:util";
import { stringifyJson } from "../../workflow/json-text.js";
import { offeredName } from "../../workflow/tool-names.js";
import type { Json } from "../../workflow/types.js";
import { awaitsListing, bindingsOf } from "../calls/bindings.js";
import { authorityOf, issueOnce } from "../calls/certificates.js";
import { argumentsFor, gatekeeperOf, objectionTo, usualGatekeeper } from "../calls/gates.js";
import { exactPermit } from "../calls/gateway.js";
import { isKnown, lookUp } from "../calls/tool-facts.js";
import { taskOf } from "../lookup.js";
import { askApproval, type Gatekeeper, TASK_APPROVAL_EXPIRY } from "../requests/policy.js";
import type { Approval, Outcome, Permit } from "../state.js";
import { heldByUse, type InUse, isPutOff, NOT_ASKED, respond, type Using } from "./uses.js";

export function requestApproval(using: Using<"request_approval">): string | void {
  const { decision, session, input } = using;
  const { state } = decision;
  const task = taskOf(state, session.assignment);
  const bindings = bindingsOf(decision, session.assignment);
  if (awaitsListing(decision, bindings)) return;
  const permits: Permit[] = [];
  let gatekeeper: Gatekeeper | undefined;

  for (const listed of input.calls ?? []) {
    const binding = bindings.find(({ tool }) => listed.tool === offeredName(tool) || listed.tool === tool);
    if (!binding)
      return `${listed.tool} is not bound to this task, so nobody was asked. List only tools that you are offered.`;
    const facts = lookUp(decision, binding.tool);
    if (!isKnown(facts)) return facts?.unavailable;
    const args = argumentsFor(state, task, binding, facts, (listed.with ?? {}) as Json);
    const planned = permits.filter(({ tool }) => tool === binding.tool).length;
    const objection = objectionTo(state, task, binding, facts, args, planned);
    if (objection) return `Nobody was asked, because of the call of ${listed.tool}. ${objection}`;

    const needed = gatekeeperOf(state, task, binding, facts);
    if (needed === "reviewer")
      return "In a test run each such call is confirmed by a reviewer. Make the calls one by one.";
    if (needed && gatekeeper && !isDeepStrictEqual(needed, gatekeeper)) {
      return "These calls have different approvers, so nobody was asked. Request approval for each tool separately.";
    }
    gatekeeper ??= needed;
    permits.push(
      exactPermit(state, { task: task.id, tool: binding.tool, args }, facts, needed ?? "initiator", binding),
    );
  }

  if (isPutOff(decision, session)) return NOT_ASKED;
  gatekeeper ??= usualGatekeeper(state, task);
  const proposal = { subject: "plan" as const, title: input.title, summary: input.details, permits };
  askApproval(decision, gatekeeper, proposal, heldByUse(using), TASK_APPROVAL_EXPIRY);
}

export function settlePlan(using: InUse, approval: Approval, { kind, by, text = "" }: Outcome): void {
  const { decision, session } = using;
  if (kind !== "approved") {
    const why =
      kind === "rejected" ? `${by?.name} rejected it. ${text}` : "Nobody decided before it expired.";
    return respond(using, `Not approved. ${why}`, true);
  }
  for (const permit of approval.permits) issueOnce(decision, permit, authorityOf(approval));
  const calls = approval.permits.map(({ tool, args }) => `${offeredName(tool)} ${stringifyJson(args)}`);
  const heading = `Your plan "${approval.title}" was approved by ${by?.name}. Each of its calls is covered once, and may have been made already.`;
  const plan = [heading, text, approval.summary, ...calls].filter(Boolean).join("\n");
  decision.emit({ type: "session_steered", session: session.id, change: { plan } });
  const edited = approval.replaces
    ? ` An approver edited the calls; make exactly these:\n${calls.join("\n")}`
    : "";
  respond(using, `Approved by ${by?.name}. ${text}${edited}`.trim());
}
