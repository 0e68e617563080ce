import { z } from "zod";
import { checkServer } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import { anyValues } from "../shapes.js";
import { condition, duration, elicits, policy, type TaskBase, tool } from "../task-parts.js";
import { isWildcard } from "../tool-names.js";
import type { Task } from "../types.js";
import {
  needsAnother,
  policyAt,
  refuseKeys,
  type RequiredRead,
  selfApproved,
  type TaskFormat,
  type ToolUse,
} from "./format.js";

const toolCall = { tool, with: anyValues.default({}).describe("The tool's arguments.") };

export const callSchema = z
  .strictObject({
    ...toolCall,
    elicits,
    approval: policy.optional(),
    verify: z
      .strictObject({ ...toolCall, happened: condition.describe("A condition over the read's output.") })
      .optional()
      .describe("A read that settles whether the call happened, when its outcome is unknown."),
  })
  .transform((written) => ({ kind: "call" as const, ...written }));

/** These stand beside `call`, not under it. */
export const pollingKeys = {
  until: condition.optional().describe("Repeats a call of a read until this condition over output holds."),
  every: duration.optional().describe("The pause between tries of until; 30s unless set."),
};

export type CallTask = TaskBase & z.output<typeof callSchema> & z.output<z.ZodObject<typeof pollingKeys>>;

export const isCall = (task: Task): task is CallTask => task.kind === "call";

export const call: TaskFormat<CallTask> = {
  key: "call",
  noun: "call",
  outputBy: "engine",
  outputFields: () => undefined,
  sites: ({ until, every, verify }, { body }) => [
    ...sitesIn({ until }, body.slice(0, -1), "check"),
    ...sitesIn({ every }, body.slice(0, -1), "duration"),
    ...sitesIn({ verify: { happened: verify?.happened } }, body, "check"),
  ],
  carried: (task, { body }) => (task.approval ? [] : sitesIn({ with: task.with }, body)),
  tools(task, { body }) {
    const { approval, verify } = task;
    const gate: ToolUse["gate"] = approval ? { kind: "policy", policy: approval } : { kind: "earlier" };
    const uses: ToolUse[] = [{ tool: task.tool, path: body, key: "with", args: task.with, gate }];
    if (verify)
      uses.push({
        tool: verify.tool,
        path: [...body, "verify"],
        key: "with",
        args: verify.with,
        gate: { kind: "read" },
      });
    return uses;
  },
  policies: (task, { body }) => policyAt(task.approval, body),
  exposure(task, subject, whyUngated) {
    if (task.approval && needsAnother(task.approval)) return [];
    const why = task.approval ? whyUngated && selfApproved : whyUngated;
    return subject.toolsOf(task).map((use) => ({
      tool: use.tool,
      why: subject.isFinally(task) ? "finally runs however the run ends" : why,
    }));
  },
  requiredReads(task, subject) {
    const reads: RequiredRead[] = [];
    if (task.until) reads.push({ tool: task.tool, key: "until", path: subject.pathOf(task, "until") });
    if (task.verify)
      reads.push({ tool: task.verify.tool, key: "verify", path: subject.bodyOf(task, "verify", "tool") });
    return reads;
  },
  *check(task, subject) {
    for (const { tool, path } of subject.toolsOf(task)) {
      if (isWildcard(tool))
        yield { path: [...path, "tool"], message: `${tool} is for an agent. A call names one tool.` };
      else yield* checkServer(subject, tool, [...path, "tool"]);
    }
    if (!subject.isFinally(task)) return;
    yield* refuseKeys(task, subject, {
      onFailure: "a finally task must run without a person. Remove it; finally has retries.",
    });
    for (const key of ["approval", "elicits"] as const) {
      if (task[key])
        yield {
          path: subject.bodyOf(task, key),
          message: `A finally task must run without a person, so it cannot have ${key}. Remove it, or move the task under tasks.`,
        };
    }
  },
};
