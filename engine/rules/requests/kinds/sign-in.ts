// A server wants a sign-in that is missing. One request holds all of the run's work there, and none of it is lost.
import { mayManage } from "../../access.js";
import { accepted, type Notice, type Result } from "../../commands.js";
import type { Decision } from "../../decision.js";
import { holdersOf } from "../../people.js";
import type { RequestOf, RunState, SignInNeed } from "../../state.js";
import { closeRequest, openRequest } from "../requests.js";
import { close, type RequestRule, unless } from "../rule.js";

type SignIn = RequestOf<"sign_in">;

const SIGN_IN_EXPIRY = 7 * 24 * 3600_000;

/** Connecting is no answer to it: that happens outside the log, and frees every run that waits. */
export const signIn: RequestRule<SignIn> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: (state, _request, actor) =>
    unless(mayManage(state, actor), "Only the run's initiator or an admin can decide this."),
  answers: () => ({ decline: (answering) => close(answering, "declined") }),
  hint: () => "Press Sign in, and paste nothing into the thread.",
  status: () => ["needs_input", "waiting_for_input"],
  describe: ({ initiator }, { as, server }) =>
    `Waiting for ${as === "person" ? initiator.name : "an admin"} to connect "${server}" in Slack.`,
  // The key that comes back opens the very sign-in that was there.
  matchedBy: ({ account, generation, cause }) => ({
    signIn: { account, generation: generation + (cause === "key" ? 0 : 1) },
  }),
  evolve: (state, request) => void state.signIns.set(request.server, request),
};

/** Whether the run waits for a sign-in to this server. */
export function awaitsSignIn(decision: Decision, server: string): boolean {
  const last = decision.state.signIns.get(server);
  if (last && !last.outcome) decision.signIns.set(server, last);
  return decision.signIns.has(server);
}

/** Whether a sign-in has come since a process found this. */
export function isOutdated(
  { signIns }: RunState,
  { server, account, generation, cause }: SignInNeed,
): boolean {
  const last = signIns.get(server);
  const connected = last?.account === account && last.outcome?.values;
  return typeof connected === "number" && generation < connected && cause !== "key";
}

/** Why nobody is asked for this a second time, if so. */
export function refusalOf({ signIns }: RunState, need: SignInNeed): string | undefined {
  const last = signIns.get(need.server);
  if (last?.generation !== need.generation || last.scope !== need.scope) return undefined;
  const fix = "It can be connected on this app's Home tab, under Connections.";
  if (last.outcome?.kind === "expired") return `Nobody connected "${need.server}" in time. ${fix}`;
  if (last.outcome?.kind !== "declined") return undefined;
  return `${last.outcome.by?.name} chose not to connect "${need.server}". ${fix}`;
}

export function askForSignIn(decision: Decision, need: SignInNeed): void {
  const last = decision.state.signIns.get(need.server);
  if (last && !last.outcome) return;
  const who = need.as === "shared" ? holdersOf("admin") : undefined;
  const asking = { holder: { of: "run" }, who, deadline: decision.now + SIGN_IN_EXPIRY } as const;
  openRequest(decision, { ...need, kind: "sign_in" }, asking);
}

/** After all work has been tried: asks for the sign-ins that it lacks, and withdraws those that nothing waits for. */
export function settleSignIns(decision: Decision): void {
  const { state, signIns, hold } = decision;
  for (const [server, need] of signIns) if (need !== state.signIns.get(server)) askForSignIn(decision, need);
  for (const [server, request] of state.signIns) {
    if (!request.outcome && !signIns.has(server) && !hold)
      closeRequest(decision, request, { kind: "withdrawn", text: "Nothing waits for it any more." });
  }
}

export function takeSignIn(decision: Decision, notice: Extract<Notice, { type: "signed_in" }>): Result {
  const request = decision.state.requests.get(notice.request);
  if (request?.kind === "sign_in" && !request.outcome)
    closeRequest(decision, request, { kind: "answered", by: notice.by, values: notice.generation });
  return accepted;
}
