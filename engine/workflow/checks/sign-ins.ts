import { serversOf } from "../../config.js";
import type { Fault } from "../document.js";
import { eventTriggersOf } from "../event-triggers.js";
import { splitTool } from "../tool-names.js";
import type { Subject } from "./subject.js";

/** Whether the tool's calls carry the initiator's own sign-in, in any environment. */
export const goesAsPerson = ({ environments }: Subject, tool: string): boolean =>
  environments.some((environment) => serversOf(environment)[splitTool(tool).server]?.auth?.as === "person");

/** A run that starts by itself has nobody at hand to confirm what its agent does in their name. */
export function* signInWarnings(subject: Subject): Generator<Fault> {
  const { workflow, graph, outline } = subject;
  const isScheduledInChannel = workflow.schedules.length > 0 && workflow.audience === "channel";
  if (!isScheduledInChannel && eventTriggersOf(workflow).length === 0) return;
  for (const task of graph.tasks) {
    const use =
      task.kind === "agent" && subject.toolsOf(task).find(({ tool }) => goesAsPerson(subject, tool));
    if (!use) continue;
    yield outline.located(task, {
      path: use.path,
      message:
        `The agent calls ${use.tool} with a person's own sign-in, so a run that starts by itself waits for its "as" user to confirm. ` +
        "If nobody will be there, use a server with auth: shared, or a call task.",
    });
  }
}
