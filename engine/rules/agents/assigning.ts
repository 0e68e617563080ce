// Finding a session for an agent's task. The session's own rules take it from there.
import type { Scope } from "../../workflow/expression.js";
import type { AgentTask, ReviewTask } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { earlierThan, isInBranch, known, MAIN } from "../lookup.js";
import { lookUpAhead, scopeOf } from "../scope.js";
import type { Session, TaskState } from "../state.js";
import { assignmentFor } from "./briefing.js";

/** `closing` gives what the statement of the task ends with. If every session is busy, the task waits. */
export function assign(
  decision: Decision,
  task: TaskState<AgentTask | ReviewTask>,
  agent: string | undefined,
  closing: (scope: Scope) => (string | undefined)[] = () => [],
): void {
  lookUpAhead(decision.state, task, [task.definition, task.group.workflow.agents]);
  const session = sessionFor(decision, task);
  if (!session) return;
  const assignment = assignmentFor(decision, task, session, agent, closing(scopeOf(decision.state, task)));
  decision.emit({ type: "session_assigned", session: session.id, assignment });
}

function sessionFor(decision: Decision, task: TaskState): Session | undefined {
  const { state } = decision;
  const main = known(state.sessions, MAIN);
  const line = known(state.sessions, task.session ?? MAIN);
  if (!line.assignment) return line;
  if (line === main && earlierThan(task).some(isInBranch)) return undefined;
  const branches = [...state.sessions.values()].filter((session) => session.kind === "branch");
  if (branches.length + 1 >= decision.facts.limits.sessionsPerRun)
    return [main, ...branches].find((session) => !session.assignment);
  const number = branches.length + 1;
  const session = `b${number}`;
  decision.emit({
    type: "session_opened",
    session,
    name: `Branch ${number}`,
    kind: "branch",
    parent: line.id,
  });
  return known(state.sessions, session);
}
