import { renderText } from "../../../workflow/expression.js";
import { parseMoment } from "../../../workflow/time.js";
import type { WaitTask } from "../../../workflow/types.js";
import { requestOf } from "../../lookup.js";
import { openForTask } from "../../requests/requests.js";
import { renderDuration, renderOptional, scopeOf } from "../../scope.js";
import { completeTask } from "../ending.js";
import { harmless, type TaskRule } from "../rule.js";

export const wait: TaskRule<WaitTask> = {
  ...harmless,
  doneBy: "engine",
  clock: () => "wall",
  progress(decision, task) {
    const { state, now, facts } = decision;
    const request = requestOf(state, task);
    if (request) return request.outcome && completeTask(decision, task);
    const { for: duration, until, timezone, wakeEarly, wakeLabel } = task.definition;
    const scope = scopeOf(state, task);
    const deadline =
      until === undefined
        ? now + (renderDuration(duration, scope) ?? 0)
        : parseMoment(renderText(until, scope), now, renderOptional(timezone, scope) ?? facts.timezone);
    openForTask(decision, task, { kind: "timer", wakeEarly, wakeLabel }, { deadline });
  },
};
