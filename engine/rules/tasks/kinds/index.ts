import type { Task } from "../../../workflow/types.js";
import type { TaskRule } from "../rule.js";
import { agent } from "./agent.js";
import { approval } from "./approval.js";
import { call } from "./call.js";
import { form } from "./form.js";
import { review } from "./review.js";
import { say } from "./say.js";
import { signal } from "./signal.js";
import { wait } from "./wait.js";
import { worker } from "./worker.js";

const rules: { [Kind in Task["kind"]]: TaskRule<Extract<Task, { kind: Kind }>> } = {
  agent,
  approval,
  call,
  form,
  review,
  say,
  signal,
  wait,
  worker,
};

export const taskRuleOf = ({ kind }: Pick<Task, "kind">): TaskRule => rules[kind] as TaskRule;
