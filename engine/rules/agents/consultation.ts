// What people write under an approval's card. A side agent answers it, and the run's own hears it after the decision.
import type { Decision } from "../decision.js";
import { approvalOf, known, taskOf } from "../lookup.js";
import { shortfallOf } from "../requests/kinds/budget.js";
import { ruleOf } from "../requests/kinds/index.js";
import type { Approval, Input, RunState, Session } from "../state.js";
import { consultationBriefing } from "./briefing.js";

/** The session whose call or plan it is. An approval task has none, nor has a `call` task's call. */
function proposerOf(state: RunState, { holder }: Approval): Session | undefined {
  const proposal = holder.of === "call" ? known(state.calls, holder.call) : holder;
  return "session" in proposal ? state.sessions.get(proposal.session ?? "") : undefined;
}

/** Takes a message from the thread of the card itself, and returns what to tell its writer. */
export function writeUnderCard(
  decision: Decision,
  approval: Approval,
  speaker: Session,
  input: Input,
): string | undefined {
  const { state, facts } = decision;
  const hint = ruleOf(approval).hint?.(approval);
  if (!facts.hasModel(state.environment.name)) {
    decision.emit({ type: "request_discussed", request: approval.id, input });
    return `${hint} No model is set, so no agent answers questions here.`;
  }
  const consultation = consultationOn(decision, approval, proposerOf(state, approval) ?? speaker);
  if (state.chat) return consult(decision, consultation, input);
  // Its thread would otherwise show answers without their questions.
  const text = `wrote in the run's thread: “${input.text.slice(0, 1000) || "(a file)"}”`;
  decision.emit({ type: "run_noticed", session: consultation.id, by: input.from, text });
  const where = `The agent answers you in the thread “${consultation.name}”, which the approval's card links to.`;
  return `${hint} ${consult(decision, consultation, input) ?? where}`;
}

function consultationOn(decision: Decision, approval: Approval, waiting: Session): Session {
  const { state } = decision;
  if (approval.consultation === undefined) {
    const number = [...state.sessions.values()].filter(({ kind }) => kind === "consultation").length + 1;
    const session = `t${number}`;
    decision.emit({
      type: "session_opened",
      session,
      name: `Consultation ${number}`,
      kind: "consultation",
      parent: waiting.id,
      approval: approval.id,
    });
    decision.emit({
      type: "session_told",
      session,
      input: { text: consultationBriefing(state, approval, waiting) },
    });
  }
  return known(state.sessions, approval.consultation);
}

export function consult(decision: Decision, session: Session, input: Input): string | undefined {
  const request = approvalOf(decision.state, session.approval).id;
  decision.emit({ type: "request_discussed", request, input });
  decision.emit({
    type: "session_told",
    session: session.id,
    input,
    isHeld: session.step !== undefined || undefined,
  });
  return (
    shortfallOf(decision) &&
    "The run's budget is used up, so the agent cannot answer. You can still talk to each other here."
  );
}

/** Remarks go to the agent that proposed the call or plan. Otherwise they go to those whose tasks begin after the decision. */
function isMeantFor(state: RunState, session: Session, approval: Approval): boolean {
  if (approval.closedAt === undefined || session.heardOf?.has(approval.id)) return false;
  const proposer = proposerOf(state, approval);
  if (proposer) return proposer === session || (proposer.parent === session.id && proposer.isClosed === true);
  const { triedAt = 0 } = taskOf(state, session.assignment);
  return session.kind !== "delegate" && approval.closedAt <= triedAt;
}

export function passRemarks(decision: Decision, session: Session): void {
  for (const approval of decision.state.discussed) {
    if (!isMeantFor(decision.state, session, approval)) continue;
    const { id, title, outcome, remarks = [] } = approval;
    const result = outcome?.kind === "changes" ? "changes requested" : outcome?.kind;
    const text =
      `People wrote what follows while the request "${title}" was open. Take it into account. ` +
      `It decided nothing and approves nothing. The request's outcome: ${result}.`;
    for (const input of [{ text }, ...remarks])
      decision.emit({
        type: "session_told",
        session: session.id,
        // The message's line of "held" belongs to the consultation.
        input: { ...input, message: undefined, about: id, isLasting: true },
      });
  }
}
