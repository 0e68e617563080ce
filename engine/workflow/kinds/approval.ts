import { z } from "zod";
import { checkRecheck, recheckedBy } from "../checks/recheck.js";
import { sitesIn } from "../checks/sites.js";
import type { Subject } from "../checks/subject.js";
import type { Fault } from "../document.js";
import { askedPeople, count, text } from "../shapes.js";
import { type Policy, policyKeys, prose, type TaskBase } from "../task-parts.js";
import type { Fields, Task } from "../types.js";
import { isCall } from "./call.js";
import { none, refuseKeys, type TaskFormat } from "./format.js";

export const approvalSchema = z
  .strictObject({
    ...policyKeys,
    approvers: askedPeople.optional(),
    agent: z
      .strictObject({ prompt: prose, model: text.optional() })
      .optional()
      .describe("An agent reviews in place of approvers."),
    summary: prose.optional(),
    changes: text.optional().describe('The task that "Request changes" returns to.'),
    maxPasses: count.default(3),
    recheck: z.array(text).optional().describe("Read tasks that are read again after the last vote."),
  })
  .refine(
    ({ approvers, agent }) => !approvers !== !agent,
    "needs either approvers or agent. Give exactly one.",
  )
  .refine(
    ({ agent, quorum, allowSelf, exclude, expires, remind, escalate, editable, recheck }) =>
      !agent ||
      !(
        quorum !== 1 ||
        allowSelf ||
        exclude ||
        expires ||
        remind ||
        escalate ||
        recheck ||
        editable.length > 0
      ),
    "is reviewed by an agent, which has no use for a policy. Keep only agent, summary, changes and maxPasses.",
  )
  .transform(({ agent, summary, changes, maxPasses, recheck, ...policy }) => {
    const shared: { summary?: string; changes?: string; maxPasses: number } = { summary, changes, maxPasses };
    return agent
      ? { ...shared, kind: "review" as const, ...agent }
      : {
          ...shared,
          kind: "approval" as const,
          policy: policy as Policy,
          ...(recheck && { recheck: [...new Set(recheck)] }),
        };
  });

/** What the `approval` key gives: an approval by people, or an agent's review. */
export type VerdictTask = TaskBase & z.output<typeof approvalSchema>;
export type ApprovalTask = Extract<VerdictTask, { kind: "approval" }>;

export const isApproval = (task: Task | undefined): task is ApprovalTask => task?.kind === "approval";

/** An approval by people that no run can pass without. */
export const isFirmApproval = (task: Task): task is ApprovalTask => isApproval(task) && task.if === undefined;

export const givesVerdict = (task: Task): task is VerdictTask => isApproval(task) || task.kind === "review";

export const verdictFields: Fields = { by: { type: "string", format: "user" }, comment: { type: "string" } };

export const approval: TaskFormat<ApprovalTask> = {
  key: "approval",
  noun: "approval",
  outputBy: "person",
  outputFields: () => verdictFields,
  sites: ({ summary }, { body }) => sitesIn({ summary }, body),
  carried: none,
  tools: none,
  policies: ({ policy }, { body }) => [{ policy, path: body }],
  exposure: none,
  requiredReads: (task, subject) =>
    recheckedBy(task, subject).flatMap(({ read, path }) =>
      read && isCall(read) ? { tool: read.tool, key: "recheck", path } : [],
    ),
  *check(task, subject) {
    yield* checkVerdict(task, subject);
    yield* checkRecheck(task, subject);
  },
};

export function* checkVerdict(task: VerdictTask, subject: Subject): Generator<Fault> {
  yield* refuseKeys(task, subject, {
    onFailure: "a rejection or an expiry is final. To send work back, use changes.",
  });
  if (task.optional) {
    yield {
      path: subject.pathOf(task, "optional"),
      message:
        "An approval cannot be optional: the work would go on after a rejection. Remove optional; to ask only sometimes, use if.",
    };
  }
  if (subject.outline.idOf(task) === "none")
    yield {
      path: subject.pathOf(task),
      message: 'An approval cannot be named "none", which on a tool means no approval. Rename it.',
    };
}
