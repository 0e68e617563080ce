import { z } from "zod";
import { unknown } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import { text } from "../shapes.js";
import { policy, prose, type TaskBase } from "../task-parts.js";
import { none, policyAt, type TaskFormat } from "./format.js";

export const workerSchema = z
  .strictObject({
    pool: text,
    prompt: prose,
    requires: z
      .union([text.max(80), z.array(text.max(80)).max(20)])
      .transform((names) => [names].flat().map((name) => name.toLowerCase()))
      .optional()
      .describe("Capabilities that a worker must have to claim it."),
    approval: policy.optional().describe("Who decides what the worker asks to do. Default: the initiator."),
  })
  .transform((written) => ({ kind: "worker" as const, ...written }));

export type WorkerTask = TaskBase & z.output<typeof workerSchema>;

export const worker: TaskFormat<WorkerTask> = {
  key: "worker",
  noun: "worker",
  outputBy: "outsider",
  outputFields: () => undefined,
  sites: ({ prompt }, { body }) => sitesIn({ prompt }, body),
  carried: ({ prompt }, { body }) => sitesIn({ prompt }, body),
  tools: none,
  policies: ({ approval }, { body }) => policyAt(approval, body),
  exposure: ({ pool }, _subject, why) => [{ tool: `worker pool ${pool}`, why }],
  *check(task, subject) {
    yield* unknown(
      "worker pool",
      task.pool,
      Object.keys(subject.config.workerPools),
      subject.bodyOf(task, "pool"),
      "Add it under workerPools in threadrun.yml.",
    );
    if (task.approval?.editable.length)
      yield {
        path: [...subject.bodyOf(task, "approval"), "editable"],
        message:
          "What a worker asks to do cannot be edited, since it hears only yes or no. Remove editable; an approver can reject it, and reply in the thread.",
      };
    for (const name of task.requires ?? [])
      if (name.includes("${{"))
        yield {
          path: subject.bodyOf(task, "requires"),
          message: "A capability is a plain word, and takes no expression. Use one task for each, with if.",
        };
  },
};
