import { renderText } from "../../../workflow/expression.js";
import type { SignalTask } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { mockKeyOf, nextOf } from "../../mocks.js";
import type { TaskState } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import { harmless, type TaskRule } from "../rule.js";
import { awaitValues } from "./form.js";

export const signal: TaskRule<SignalTask> = {
  ...harmless,
  doneBy: "engine",
  clock: "wall",
  progress(decision, task) {
    if (decision.state.test) return playMock(decision, task);
    const { name, key = "", from, expires } = task.definition;
    awaitValues(decision, task, from, expires, (scope) => ({
      kind: "signal",
      name: renderText(name, scope),
      key: renderText(key, scope),
    }));
  },
};

/** A test run takes no real signal or worker. */
export function playMock(decision: Decision, task: TaskState): void {
  const key = mockKeyOf(task.id);
  const mocks = decision.state.test?.mocks[key] ?? [];
  const mock = nextOf(mocks, task.pass + task.retries - 1);
  if (mock && "result" in mock) return completeTask(decision, task, { output: mock.result });
  const message =
    mock && "error" in mock
      ? mock.error
      : `A test run takes no real ${task.definition.kind}s. Give it a mock under "${key}".`;
  failTask(decision, task, { kind: mock ? "worker" : "denied", message });
}
