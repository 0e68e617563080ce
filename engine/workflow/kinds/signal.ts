import { z } from "zod";
import { sitesIn } from "../checks/sites.js";
import { askedPeople, text } from "../shapes.js";
import { duration, type TaskBase } from "../task-parts.js";
import { none, type TaskFormat } from "./format.js";

export const signalSchema = z
  .strictObject({
    name: text,
    key: text.optional(),
    from: askedPeople.optional().describe("The initiator unless set."),
    expires: duration.optional(),
  })
  .transform((written) => ({ kind: "signal" as const, ...written }));

export type SignalTask = TaskBase & z.output<typeof signalSchema>;

export const signal: TaskFormat<SignalTask> = {
  key: "signal",
  noun: "signal",
  outputBy: "outsider",
  outputFields: () => undefined,
  sites: ({ name, key, from, expires }, { body }) => [
    ...sitesIn({ name, key, from }, body),
    ...sitesIn({ expires }, body, "duration"),
  ],
  carried: none,
  tools: none,
  policies: none,
  exposure: none,
};
