// An `approval` with `agent` in place of approvers, so its schema is the approval's.
import { checkModel } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import { checkVerdict, verdictFields, type VerdictTask } from "./approval.js";
import { none, type TaskFormat } from "./format.js";

export type ReviewTask = Extract<VerdictTask, { kind: "review" }>;

export const review: TaskFormat<ReviewTask> = {
  key: "approval",
  noun: "agent review",
  outputBy: "model",
  outputFields: () => verdictFields,
  sites: ({ summary, prompt }, { body }) => sitesIn({ summary, agent: { prompt } }, body),
  carried: ({ prompt }, { body }) => sitesIn({ agent: { prompt } }, body),
  tools: none,
  policies: none,
  exposure: none,
  *check(task, subject, options) {
    yield* checkModel(subject, task.model ?? "default", subject.bodyOf(task, "agent", "model"), options);
    yield* checkVerdict(task, subject);
  },
};
