import { renderText } from "../../../workflow/expression.js";
import type { SignalTask } from "../../../workflow/types.js";
import { harmless, type TaskRule } from "../rule.js";
import { awaitValues } from "./form.js";

export const signal: TaskRule<SignalTask> = {
  ...harmless,
  doneBy: "engine",
  isMockable: true,
  clock: () => "wall",
  progress(decision, task) {
    if (decision.state.test) return decision.holdFor("server");
    const { name, key = "", from, expires } = task.definition;
    awaitValues(decision, task, from, expires, (scope) => ({
      kind: "signal",
      name: renderText(name, scope),
      key: renderText(key, scope),
    }));
  },
};
