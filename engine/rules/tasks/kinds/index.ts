import type { Task } from "../../../workflow/types.js";
import type { TaskRule } from "../rule.js";
import { agent } from "./agent.js";
import { approval } from "./approval.js";
import { call } from "./call.js";
import { each } from "./each.js";
import { form } from "./form.js";
import { review } from "./review.js";
import { say } from "./say.js";
import { signal } from "./signal.js";
import { wait } from "./wait.js";
import { worker } from "./worker.js";
import { workflow } from "./workflow.js";

const rules: { [Kind in Task["kind"]]: TaskRule<Extract<Task, { kind: Kind }>> } = {
  agent,
  approval,
  call,
  each,
  form,
  review,
  say,
  signal,
  wait,
  worker,
  workflow,
};

export const taskRuleOf = ({ kind }: Pick<Task, "kind">): TaskRule => rules[kind] as TaskRule;
