import { z } from "zod";
import { unknown } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import { text } from "../shapes.js";
import { prose, type TaskBase } from "../task-parts.js";
import { none, type TaskFormat } from "./format.js";

export const workerSchema = z
  .strictObject({ pool: text, prompt: prose })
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
  policies: none,
  exposure: ({ pool }, _subject, why) => [{ tool: `worker pool ${pool}`, why }],
  check: (task, subject) =>
    unknown(
      "worker pool",
      task.pool,
      Object.keys(subject.config.workerPools),
      subject.bodyOf(task, "pool"),
      "Add it under workerPools in threadrun.yml.",
    ),
};
