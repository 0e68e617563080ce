// `recheck` on an approval's card: that its reads are made again, and what they then found changed.
import type { KnownBlock } from "@slack/types";
import { differenceOf } from "../../../engine/workflow/difference.js";
import { known, taskOf } from "../../../engine/rules/lookup.js";
import type { Approval, Change, RunState, TaskState } from "../../../engine/rules/state.js";
import type { ApprovalTask } from "../../../engine/workflow/types.js";
import { lines } from "../../layout.js";
import { taskTitle } from "../../tasks.js";
import { listOf, section } from "../../text.js";
import type { Excerpt } from "../../thread/excerpt.js";
import { exactly } from "../../thread/values.js";
import type { Term } from "../view.js";

const MOST_DIFFS = 3;

const named = (tasks: TaskState[]): string =>
  listOf(
    tasks.map((task) => `*${taskTitle(task, 60)}*`),
    5,
  );

export function recheckNote(state: RunState, { subject, task: id, outcome }: Approval): string | undefined {
  if (subject !== "task" || outcome) return undefined;
  const { definition, group } = known(state.tasks, id);
  const reads = (definition as ApprovalTask).recheck?.map((name) => known(group.tasks, name)) ?? [];
  if (reads.length === 0) return undefined;
  return `🔄 Once it is approved, ${named(reads)} will be read again. If anything has changed, nothing is sent and it is asked anew.`;
}

/** Whether it has been given, and its task has yet to find that it still stands. */
export function mayLapse({ tasks }: RunState, { id, task = "" }: Approval): boolean {
  const { status, recheck } = tasks.get(task) ?? {};
  return status === "in_progress" && recheck?.approval === id;
}

function diffOf({ calls }: RunState, { before, after }: Change): string {
  const textOf = (call: string): string => `${exactly(known(calls, call).output ?? {})}\n`;
  // The numbers would be those of lines that nobody sees.
  return differenceOf(textOf(before), textOf(after))
    .text.replace(/^@@ line 1\n/, "")
    .replace(/^@@ line \d+$/gm, "…");
}

export function changeBlocks(state: RunState, { changes = [] }: Approval, excerpt: Excerpt): KnownBlock[] {
  const lead = "⚠️ *Asked again.* The earlier approval lapsed, and nothing was sent.";
  const rest = changes.slice(MOST_DIFFS).map((change) => taskOf(state, change));
  excerpt.isCut ||= rest.length > 0;
  return [
    ...changes.slice(0, MOST_DIFFS).flatMap((change, index) => {
      const line = `What changed in ${named([taskOf(state, change)])} (\`-\` then, \`+\` now):`;
      return [
        section(excerpt.count(lines(index === 0 && lead, line))),
        excerpt.exact(diffOf(state, change), 0.25),
      ];
    }),
    ...(rest.length > 0 ? [section(`${named(rest)} changed too.`)] : []),
  ];
}

export const changeTerms = (state: RunState, { changes = [] }: Approval): Term[] =>
  changes.map((change) => ({
    label: `What changed in ${taskOf(state, change).definition.title}`,
    exact: diffOf(state, change),
  }));

/** In mrkdwn, for the card of the approval that lapsed. */
export const lapseNote = (state: RunState, { lapsedBy }: Approval): string | undefined =>
  lapsedBy && `${named(lapsedBy.map((change) => taskOf(state, change)))} had changed when it was read again.`;
