import { z } from "zod";
import { checkServer } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import { anyValues } from "../shapes.js";
import { elicits, policy, type TaskBase, tool } from "../task-parts.js";
import { needsAnother, none, policyAt, selfApproved, type TaskFormat } from "./format.js";

export const callSchema = z
  .strictObject({
    tool,
    with: anyValues.default({}).describe("The tool's arguments."),
    elicits,
    approval: policy.optional(),
  })
  .transform((written) => ({ kind: "call" as const, ...written }));

export type CallTask = TaskBase & z.output<typeof callSchema>;

export const call: TaskFormat<CallTask> = {
  key: "call",
  noun: "call",
  outputBy: "engine",
  outputFields: () => undefined,
  sites: none,
  carried: (task, { body }) => (task.approval ? [] : sitesIn({ with: task.with }, body)),
  tools(task, { body }) {
    const gate = task.approval && { kind: "policy" as const, policy: task.approval };
    return [{ tool: task.tool, path: body, key: "with", args: task.with, gate: gate ?? { kind: "earlier" } }];
  },
  policies: (task, { body }) => policyAt(task.approval, body),
  exposure(task, subject, whyUngated) {
    if (task.approval && needsAnother(task.approval)) return [];
    if (subject.isFinally(task)) return [{ tool: task.tool, why: "finally runs however the run ends" }];
    return [{ tool: task.tool, why: task.approval ? whyUngated && selfApproved : whyUngated }];
  },
  *check(task, subject) {
    yield* checkServer(subject, task.tool, subject.bodyOf(task, "tool"));
    for (const key of ["approval", "elicits"] as const) {
      if (task[key] && subject.isFinally(task))
        yield {
          path: subject.bodyOf(task, key),
          message: `A finally task must run without a person, so it cannot have ${key}. Remove it, or move the task under tasks.`,
        };
    }
  },
};
