// An approval that an agent gives. It routes the work, and permits nothing.
import type { ReviewTask } from "../../../workflow/types.js";
import { assign } from "../../agents/assigning.js";
import { isAssigned } from "../../lookup.js";
import { renderOptional } from "../../scope.js";
import { harmless, type TaskRule } from "../rule.js";
import { awaitsAnotherPass } from "../send-back.js";

export const review: TaskRule<ReviewTask> = {
  ...harmless,
  doneBy: "model",
  clock: () => "work",
  progress(decision, task) {
    if (isAssigned(decision.state, task) || awaitsAnotherPass(decision, task)) return;
    assign(decision, task, undefined, (scope) => [
      renderOptional(task.definition.summary, scope),
      "You are the reviewer. End by calling give_verdict.",
    ]);
  },
};
