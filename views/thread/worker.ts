// What a worker tells of its work: its plan, its tool calls and its links.
import type { KnownBlock } from "@slack/types";
import { chunk } from "es-toolkit/array";
import type { PlanItem, WorkerToolUse } from "../../engine/rules/state.js";
import { lines } from "../layout.js";
import { code, context, count, escape, inline, section, visible } from "../text.js";

const marks = { pending: "⬜", in_progress: "⏳", completed: "✅", failed: "❌" };

const MOST_ITEMS = 30;
/** Escaping makes a line longer, and a block takes 3,000 characters. */
const LINES_IN_BLOCK = 4;

export const planProgress = (plan: PlanItem[]): string =>
  `${plan.filter(({ status }) => status === "completed").length} of ${plan.length} done`;

export function planBlocks(plan: PlanItem[]): KnownBlock[] {
  const items = plan.slice(0, MOST_ITEMS).map(({ text, status }) => `${marks[status]} ${inline(text, 140)}`);
  const rest = plan.length - items.length;
  return [
    context(`📋 *The worker's plan*`, planProgress(plan)),
    ...chunk(items, 10).map((some) => section(lines(...some))),
    ...(rest > 0 ? [context(`…and ${count(rest, "more step")}`)] : []),
  ];
}

export const toolUseBlocks = (tools: WorkerToolUse[]): KnownBlock[] =>
  chunk(tools, LINES_IN_BLOCK).map((some) =>
    context(lines(...some.map(({ title, status }) => `${marks[status]} ${code(visible(title), 120)}`))),
  );

/** In mrkdwn, with the address in plain sight, since a worker chose it. */
export const workerLink = (url: string): string => `🔗 <${escape(new URL(url).href.replaceAll("|", "%7C"))}>`;
