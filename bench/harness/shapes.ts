// The workflows that are measured, as the tasks of a file.
import { range } from "./measure.js";

export type Tasks = Record<string, object>;

export const step = (...needs: string[]) => ({ needs, call: { tool: "bench.step" } });

export const review = (...needs: string[]) => ({ needs, approval: { approvers: { groups: ["sre"] } } });

export const chain = (steps: number): Tasks =>
  Object.fromEntries(
    range(steps).map((index) => [`step${index}`, index ? step(`step${index - 1}`) : step()]),
  );

export function fan(width: number): Tasks {
  const branches = range(width).map((index) => `branch${index}`);
  const middle = Object.fromEntries(branches.map((id) => [id, step("first")]));
  return { first: step(), ...middle, join: step(...branches) };
}

export const workflowFile = (name: string, tasks: Tasks, more = {}) => ({
  name,
  description: "A measured workflow.",
  audience: "channel",
  tasks,
  ...more,
});

export const gated = workflowFile("gated", { review: review(), apply: step("review") });
