// A task as it is written, and how it becomes one that the engine runs.
import { z } from "zod";
import { inOrder } from "./graph.js";
import { pollingKeys } from "./kinds/call.js";
import { eachSchema } from "./kinds/each.js";
import { bodySchemas } from "./kinds/index.js";
import { named } from "./shapes.js";
import { commonKeys } from "./task-parts.js";
import type { Task } from "./types.js";

const innerTasks: z.ZodType<Task[]> = z.lazy(() =>
  named(taskSchema)
    .refine((all) => Object.keys(all).length > 0, "is empty. Add a task to run for each item.")
    .transform((all) => tasksOf(all, 0)),
);

const bodies = { ...bodySchemas, each: eachSchema(innerTasks) };
const kindNames = Object.keys(bodies) as (keyof typeof bodies)[];

export const taskSchema = z
  .strictObject({ ...commonKeys, ...pollingKeys, ...z.object(bodies).partial().shape })
  .superRefine((written, context) => {
    const found = kindNames.filter((kind) => written[kind] !== undefined);
    if (found.length === 0) context.addIssue(`does nothing. Give it one of: ${kindNames.join(", ")}.`);
    if (found.length > 1) {
      const policyHint = found.includes("approval")
        ? " To gate a call or an agent, indent approval under it."
        : "";
      context.addIssue(`has ${found.join(" and ")}, but a task does one thing. Split it.${policyHint}`);
    }
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [key], message });
    if (written.until && !written.call)
      refuse(
        "until",
        `repeats a call, and this task is not one. ${written.wait ? "Indent it under wait." : "Remove it."}`,
      );
    if (written.every && !written.until)
      refuse("every", "sets the pace of until, which is missing. Add until, or remove it.");
  })
  .meta({ id: "task" });

type WrittenTask = z.output<typeof taskSchema>;

export function tasksOf(written: Record<string, WrittenTask>, retries: number): Task[] {
  return inOrder(Object.entries(written).map(([id, task]) => taskOf(id, task, retries)));
}

/** The schema has let through exactly one kind's key, and that kind has normalised what is under it. */
function taskOf(id: string, written: WrittenTask, retries: number): Task {
  const key = kindNames.find((name) => written[name]) as (typeof kindNames)[number];
  const { [key]: body, ...common } = written;
  const edges = { needs: [...new Set(written.needs)], after: [...new Set(written.after)] };
  return { id, title: id, retries, ...common, ...edges, ...body } as Task;
}
