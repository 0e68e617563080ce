// Finding a session for an agent's task. The session's own rules take it from there.
import type { AgentTask, ReviewTask } from "../../workflow/types.js";
import { assignmentFor } from "../agent/briefing.js";
import { reachableBindings } from "../calls/bindings.js";
import type { Decision } from "../decision.js";
import { earlierThan, isInBranch, known, MAIN, requestOf } from "../lookup.js";
import type { Session, TaskState } from "../state.js";
import { awaitsInitiator } from "./presence.js";
import { sendBack } from "./review.js";

export function progressAgent(decision: Decision, task: TaskState, definition: AgentTask | ReviewTask): void {
  const { state } = decision;
  if (state.sessions.get(task.session ?? "")?.assignment?.task === task.id) return;
  const request = requestOf(state, task);
  if (request?.kind === "stall") return request.outcome && sendBack(decision, task, request.feedback);

  const bindings = definition.kind === "agent" ? reachableBindings(state.workflow, definition) : [];
  const askingTools = bindings.filter((binding) => binding.elicits).map((binding) => binding.tool);
  if (awaitsInitiator(decision, task, askingTools)) return;
  const session = sessionFor(decision, task);
  if (!session) return;
  decision.emit({
    type: "session_assigned",
    session: session.id,
    assignment: assignmentFor(decision, task, session),
  });
}

function sessionFor(decision: Decision, task: TaskState): Session | undefined {
  const { state } = decision;
  const main = known(state.sessions, MAIN);
  const line = known(state.sessions, task.session ?? MAIN);
  if (!line.assignment) return line;

  const isJoin = line === main && earlierThan(task).some((id) => isInBranch(known(state.tasks, id)));
  if (isJoin) return undefined;

  const branches = [...state.sessions.values()].filter((session) => session.kind === "branch");
  if (branches.length + 1 >= decision.facts.limits.sessionsPerRun) {
    return [main, ...branches].find((session) => !session.assignment);
  }
  const number = branches.length + 1;
  const opening = {
    session: `b${number}`,
    name: `Branch ${number}`,
    kind: "branch",
    parent: line.id,
  } as const;
  decision.emit({ type: "session_opened", ...opening });
  return known(state.sessions, opening.session);
}
