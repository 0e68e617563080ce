import type { SayTask } from "../../../workflow/types.js";
import { renderProse } from "../../prose.js";
import { lookUpForCheck } from "../check.js";
import { completeTask } from "../ending.js";
import { harmless, type TaskRule } from "../rule.js";

export const say: TaskRule<SayTask> = {
  ...harmless,
  doneBy: "engine",
  clock: () => "wall",
  progress(decision, task) {
    const text = renderProse(task.definition.text, decision.state, task);
    lookUpForCheck(decision.state, task);
    decision.emit({ type: "task_said", task: task.id, text });
    completeTask(decision, task);
  },
};
