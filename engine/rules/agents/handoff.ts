// Handing work to a sub-agent: all of it with `transfer`, a part with `delegate`.
import type { Decision } from "../decision.js";
import { known, taskOf } from "../lookup.js";
import type { RunState, Session } from "../state.js";
import { subAgentInstructions } from "./briefing.js";
import { subAgentOf } from "./offers.js";
import { releaseSession } from "./release.js";
import { respond, type Using } from "./uses.js";

const MAX_DEPTH = 3;

const depthOf = (state: RunState, session: Session): number =>
  session.kind === "delegate" ? 1 + depthOf(state, known(state.sessions, session.parent)) : 0;

/** Records the handoff, and returns why it is a route error if it is one. */
function route(
  { decision, session, input }: Using<"transfer" | "delegate">,
  type: "transfer" | "delegation",
): string | undefined {
  const { state } = decision;
  const agent = subAgentOf(state, session);
  const connected = (type === "transfer" ? agent?.transfers : agent?.delegates) ?? [];
  const isTooDeep = type === "delegation" && depthOf(state, session) >= MAX_DEPTH;
  const error = !connected.includes(input.agent)
    ? `There is no such ${type} from here. The agents open to it are: ${connected.join(", ") || "none"}.`
    : isTooDeep
      ? `Delegation goes ${MAX_DEPTH} deep at most. Do this part yourself.`
      : undefined;
  const { task = "", agent: from } = session.assignment ?? {};
  const handoff = {
    type: error ? ("route_error" as const) : type,
    task,
    from,
    to: input.agent.slice(0, 200),
    error,
  };
  decision.emit({ type: "session_handed_off", session: session.id, handoff });
  if (error) return `route_error: ${error}`;
  const text = `${from} ${type === "transfer" ? "handed the task to" : "delegated a part to"} ${input.agent}.`;
  decision.emit({ type: "run_noticed", text, session: session.id, task });
  return undefined;
}

export function transfer(using: Using<"transfer">): string | void {
  const { decision, session, input } = using;
  const error = route(using, "transfer");
  if (error) return error;
  const { state } = decision;
  const instructions = subAgentInstructions(state, taskOf(state, session.assignment), input.agent);
  const change = { agent: input.agent, isHandedOff: true, instructions };
  decision.emit({ type: "session_steered", session: session.id, change });
  respond(
    using,
    `You are now the agent "${input.agent}", and the task is yours. You were told: ${input.message}`,
  );
}

export function delegate(using: Using<"delegate">): string | void {
  const { decision, session, use, input } = using;
  const { state } = decision;
  const error = route(using, "delegation");
  if (error) return error;
  const { task = "", agent: from } = session.assignment ?? {};
  const briefing = `The agent "${from}" asks you to do this part of its task, and to give it the result with finish_task:\n${input.message}`;
  const assignment = {
    task,
    briefing,
    agent: input.agent,
    isHandedOff: true,
    instructions: subAgentInstructions(state, taskOf(state, { task }), input.agent),
    corrections: 0,
  };
  const id = `d${state.sessions.size}`;
  decision.emit({
    type: "session_opened",
    session: id,
    name: input.agent,
    kind: "delegate",
    parent: session.id,
    use: use.id,
  });
  decision.emit({ type: "session_assigned", session: id, assignment });
}

export function returnToParent(decision: Decision, session: Session, result: string, isError = false): void {
  const parent = known(decision.state.sessions, session.parent);
  const use = parent.turn?.uses.find((candidate) => candidate.delegate === session.id);
  releaseSession(decision, session, "Its part is done.");
  if (use) respond({ decision, session: parent, use }, result, isError);
}
