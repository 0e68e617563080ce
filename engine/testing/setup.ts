import { mapValues } from "es-toolkit/object";
import { mockKeyOf } from "../runtime/mocks.js";
import type { Part, TestSetup } from "../rules/state.js";
import { offeredName } from "../workflow/tool-names.js";
import type { WorkflowTest } from "./parse.js";
import { mockOf, type Mocks, type Reply } from "./schema.js";

/** `id` tells this reply's tool uses from those of every other. */
export function partsOf({ text, calls = [], ask, finish }: Reply, id: string): Part[] {
  const uses = [
    ...calls.map((call) => ({
      name: call.tool.includes(".") ? offeredName(call.tool) : call.tool,
      input: call.with,
    })),
    ...(ask ? [{ name: "ask", input: ask }] : []),
    ...(finish
      ? [{ name: "finish_task", input: { outcome: "completed", summary: text ?? "Done.", ...finish } }]
      : []),
  ];
  return [
    ...(text ? [{ type: "text" as const, text }] : []),
    ...uses.map((use, index) => ({ type: "tool" as const, id: `${id}-${index}`, ...use })),
  ];
}

export const mocksOf = (mocks: Mocks): TestSetup["mocks"] =>
  Object.fromEntries(
    Object.entries(mocks).map(([key, answers]) => [
      key,
      answers.map((mock) => ({ ...mockOf(mock), task: mock.task })),
    ]),
  );

/** A test file as a visible test run. Its signals arrive by themselves; its people's steps are left to real people. */
export function setupOf({ mocks, replies, repliesIfRejected, steps }: WorkflowTest): TestSetup {
  const all = mocksOf(mocks);
  for (const { signal, payload = {}, refused } of steps) {
    if (signal && !refused) (all[mockKeyOf(signal)] ??= []).push({ result: payload });
  }
  return { mocks: all, replies: scriptsOf(replies), repliesIfRejected: scriptsOf(repliesIfRejected) };
}

const scriptsOf = (replies: Record<string, Reply[]>): Record<string, Part[][]> =>
  mapValues(replies, (list, task) => list.map((reply, index) => partsOf(reply, `${task}-${index}`)));
