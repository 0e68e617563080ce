import { z } from "zod";
import { sitesIn } from "../checks/sites.js";
import { checkFields } from "../checks/values.js";
import { askedPeople } from "../shapes.js";
import { duration, fields, prose, type TaskBase } from "../task-parts.js";
import { none, type TaskFormat } from "./format.js";

export const formSchema = z
  .strictObject({
    prompt: prose.optional(),
    fields: fields.refine((all) => Object.keys(all).length > 0, "is empty. Add a field to fill in."),
    responder: askedPeople.optional().describe("The initiator unless set."),
    expires: duration.optional(),
  })
  .transform((written) => ({ kind: "form" as const, ...written }));

export type FormTask = TaskBase & z.output<typeof formSchema>;

export const form: TaskFormat<FormTask> = {
  key: "form",
  noun: "form",
  outputBy: "person",
  outputFields: (task) => task.fields,
  sites: ({ prompt, responder, expires }, { body }) => [
    ...sitesIn({ prompt, responder }, body),
    ...sitesIn({ expires }, body, "duration"),
  ],
  // Whoever chooses the responder chooses the answers.
  carried: ({ responder }, { body }) => sitesIn({ responder }, body),
  tools: none,
  policies: none,
  exposure: none,
  check: (task, subject) => checkFields(task.fields, subject.bodyOf(task, "fields")),
};
