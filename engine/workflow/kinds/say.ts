import type { z } from "zod";
import { sitesIn } from "../checks/sites.js";
import { prose, type TaskBase } from "../task-parts.js";
import { none, type TaskFormat } from "./format.js";

export const saySchema = prose
  .describe("Markdown to post in the thread.")
  .transform((text) => ({ kind: "say" as const, text }));

export type SayTask = TaskBase & z.output<typeof saySchema>;

export const say: TaskFormat<SayTask> = {
  key: "say",
  noun: "say",
  outputBy: "engine",
  outputFields: () => ({}),
  sites: ({ text }, { body }) => sitesIn(text, body),
  carried: ({ text }, { body }) => sitesIn(text, body),
  tools: none,
  policies: none,
  exposure: none,
};
