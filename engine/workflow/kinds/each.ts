import { z } from "zod";
import { isReservedName } from "../cel.js";
import { sitesIn } from "../checks/sites.js";
import { checkList } from "../checks/value-types.js";
import { count, text } from "../shapes.js";
import { listOrExpression, type TaskBase } from "../task-parts.js";
import type { Json, Task } from "../types.js";
import { none, refuseKeys, type TaskFormat } from "./format.js";

export const MOST_ITEMS = 10_000;

const variables = ["inputs", "vars", "run", "tasks", "output", "args", "index", "env", "secrets"];

/** Written out, since a type that holds itself cannot be taken from its schema. */
export interface EachBody {
  kind: "each";
  in: Json;
  as: string;
  parallel: number;
  stopOnFailure: boolean;
  /** In order, as a workflow's are. */
  tasks: Task[];
}

export const eachSchema = (tasks: z.ZodType<Task[]>): z.ZodType<EachBody> =>
  z
    .strictObject({
      in: listOrExpression.describe("A list, or an expression that yields one."),
      as: text
        .regex(/^[A-Za-z_]\w{0,63}$/, "must be one word of letters, digits and _, such as host.")
        .refine(
          (name) => !variables.includes(name) && !isReservedName(name),
          "would hide a name that expressions already have. Choose another, such as host.",
        )
        .default("item")
        .describe("What expressions call the item."),
      parallel: count.default(1).describe("How many items may be under way at once."),
      stopOnFailure: z
        .boolean()
        .default(true)
        .describe("Whether a failure keeps further items from starting."),
      tasks,
    })
    .transform((written) => ({ kind: "each" as const, ...written }));

export type EachTask = TaskBase & EachBody;

export const isEach = (task: Task): task is EachTask => task.kind === "each";

/** Its tasks have their own sites, tools and exposure, which the checks reach through the outline. */
export const each: TaskFormat<EachTask> = {
  key: "each",
  noun: "list",
  outputBy: "engine",
  outputFields: () => ({ items: { type: "array" } }),
  sites: (task, { body }) => sitesIn({ in: task.in }, body),
  carried: (task, { body }) => sitesIn({ in: task.in }, body),
  tools: none,
  policies: none,
  exposure: none,
  *check(task, subject) {
    const reason = "it would repeat the items that are done. Put it on a task inside.";
    yield* refuseKeys(task, subject, { retries: reason, onFailure: reason });
    const path = subject.bodyOf(task, "in");
    yield* checkList(subject, task, task.in, path);
    if (Array.isArray(task.in) && task.in.length > MOST_ITEMS)
      yield { path, message: `${path.join(".")} is over the limit of ${MOST_ITEMS} items. Split the list.` };
  },
};
