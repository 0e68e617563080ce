import { z } from "zod";
import { sitesIn } from "../checks/sites.js";
import { text } from "../shapes.js";
import { duration, type TaskBase } from "../task-parts.js";
import { none, type TaskFormat } from "./format.js";

export const waitSchema = z
  .strictObject({
    for: duration.optional(),
    until: text.optional().describe("A time, such as 2027-03-01 09:00 or tomorrow 9am."),
    timezone: text.optional().describe("An IANA time zone, such as Europe/Berlin. May hold expressions."),
    wakeEarly: z.boolean().optional().describe("Gives the initiator Resume now."),
    wakeLabel: text.max(75).optional().describe("What that button says instead, such as End access now."),
  })
  .refine((wait) => !wait.for !== !wait.until, "needs either for or until. Give exactly one.")
  .refine((wait) => wait.wakeEarly || !wait.wakeLabel, "has a wakeLabel but no button. Add wakeEarly: true.")
  .transform((written) => ({ kind: "wait" as const, ...written }));

export type WaitTask = TaskBase & z.output<typeof waitSchema>;

export const wait: TaskFormat<WaitTask> = {
  key: "wait",
  noun: "wait",
  outputBy: "engine",
  outputFields: () => ({}),
  sites: (task, { body }) => [
    ...sitesIn({ for: task.for }, body, "duration"),
    ...sitesIn({ until: task.until }, body, "moment"),
    ...sitesIn({ timezone: task.timezone }, body, "zone"),
  ],
  carried: none,
  tools: none,
  policies: none,
  exposure: none,
};
