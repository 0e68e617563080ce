// An agent's call with the initiator's own sign-in. Anyone whose words the agent reads could steer it, and so use
// rights that are not theirs. No binding and no other person's approval stands in for the initiator here.
import type { Decision } from "../decision.js";
import { serverOf, taskOf } from "../lookup.js";
import { askApproval } from "../requests/policy.js";
import { heldByCall } from "../requests/requests.js";
import type { Call, Permit, RunState } from "../state.js";
import { sourcesOf } from "./sources.js";

function holdsOthersWords(state: RunState): boolean {
  const { initiator, trigger, context, onBehalfOf, link, laterEvents, heard, requests, files } = state;
  const isOther = (person?: { id: string }): boolean => person !== undefined && person.id !== initiator.id;
  return (
    Boolean(trigger ?? context) ||
    laterEvents > 0 ||
    isOther(onBehalfOf) ||
    isOther(link?.message?.by) ||
    heard.some(({ from, quoted }) => isOther(from) || Boolean(quoted?.length)) ||
    [...files.values()].some(({ from, sharedBy }) => isOther(from) || sharedBy !== undefined) ||
    [...requests.values()].some(
      ({ kind, outcome }) =>
        kind !== "sign_in" && isOther(outcome?.by) && Boolean(outcome?.text ?? outcome?.values),
    )
  );
}

const isInChannel = ({ audience, chat }: RunState): boolean => audience === "channel" && !chat?.isDirect;

/** What the card of an agent's call must tell the initiator, if it carries their sign-in. */
export function cautionsFor(state: RunState, as: Call["as"]): Permit["cautions"] {
  if (as !== "person") return undefined;
  return [
    ...(holdsOthersWords(state) ? ["others" as const] : []),
    ...(isInChannel(state) ? ["channel" as const] : []),
  ];
}

/** Whether the initiator has said yes to these very arguments. */
function isConfirmed(state: RunState, call: Call): boolean {
  const { isExact, authority } = state.certificates.get(call.certificate ?? "") ?? {};
  const voters = isExact && authority?.kind === "approval" ? authority.by : [];
  return call.isConfirmed === true || voters.some(({ id }) => id === state.initiator.id);
}

/** True if the call must not go yet. It is the last gate, so it also sees words that came during an approval. */
export function awaitsOwner(decision: Decision, call: Call): boolean {
  const { state, facts } = decision;
  if (!call.session || call.as !== "person" || isConfirmed(state, call)) return false;
  const cautions = cautionsFor(state, call.as) ?? [];
  const isFirst = (): boolean =>
    ![...state.calls.values()].some(
      (other) => serverOf(other) === serverOf(call) && other.session && isConfirmed(state, other),
    );
  if (!cautions.includes("others") && !(cautions.includes("channel") && isFirst())) return false;
  const { task, tool, risk, args, as } = call;
  const proposal = {
    subject: "call" as const,
    title: taskOf(state, call).definition.title,
    permits: [{ task, tool, risk, args, as, cautions, sources: sourcesOf(state, args) }],
    isOfSignIn: true,
  };
  decision.emit({ type: "call_reopened", call: call.id, resend: undefined });
  askApproval(decision, "initiator", proposal, heldByCall(call), facts.limits.callApprovalExpiry);
  return true;
}
