// The authors' part of App Home's Workflows tab.
import type { Button, KnownBlock } from "@slack/types";
import type { WorkflowRecord } from "../../engine/library/records.js";
import type { Actor } from "../../engine/rules/people.js";
import type { WorkflowTest } from "../../engine/testing/parse.js";
import { actions, code, context, count, date, header, inline, mention, section, spaced } from "../text.js";
import { authoringButton } from "./actions.js";

export function standingBlock({ name, latest, draft, isActive, file }: WorkflowRecord): KnownBlock {
  const state = !latest ? "Draft" : !isActive ? "Deactivated" : draft ? "Modified" : "Published";
  const standing = spaced(
    `*${state}*`,
    latest && `v${latest.number}`,
    file && `from ${code(file)}`,
    draft && `edited by ${mention(draft.by)}, ${date(draft.at)}`,
  );
  return section(`*${inline(name)}*\n${standing}`);
}

/** What this person can do with the workflow as it stands. */
export function workflowButtons(record: WorkflowRecord, viewer: Actor): Button[] {
  const { name, draft, isActive } = record;
  const isDeveloper = viewer.roles.includes("developer");
  const isAuthor = isDeveloper || viewer.roles.includes("reviewer");
  return [
    isDeveloper && authoringButton("edit", { name }),
    isDeveloper && authoringButton("test", { name }),
    isAuthor && (draft || !isActive) && authoringButton("publish", { name }),
    isAuthor && authoringButton("history", { name }),
  ].filter((shown) => shown !== false);
}

export const newWorkflowBlock: KnownBlock = section(
  "Describe a job, and an agent drafts the workflow with you.",
  authoringButton("new"),
);

const more = (left: number, action: "drafts" | "scripts"): KnownBlock[] =>
  left > 0 ? [section(`And ${left} more.`, authoringButton(action))] : [];

/** Drafts first, and among them the latest: they are the ones that wait for someone. */
export function unpublishedBlocks(records: WorkflowRecord[], viewer: Actor, most: number): KnownBlock[] {
  const unpublished = records
    .filter(({ draft, isActive }) => draft || !isActive)
    .sort((a, b) => (b.draft?.at ?? 0) - (a.draft?.at ?? 0));
  if (unpublished.length === 0) return [];
  const rows = unpublished
    .slice(0, most)
    .flatMap((one) => [standingBlock(one), actions(workflowButtons(one, viewer))]);
  return [header("Drafts and deactivated workflows"), ...rows, ...more(unpublished.length - most, "drafts")];
}

/** Tests with model replies first: they show what cannot be seen without a key. */
export function scriptBlocks(tests: WorkflowTest[], broken: number, most: number): KnownBlock[] {
  if (tests.length + broken === 0) return [];
  const replies = (test: WorkflowTest): number => Object.values(test.replies).flat().length;
  const shown = tests.toSorted((a, b) => replies(b) - replies(a)).slice(0, most);
  return [
    header("Play a scripted run"),
    context(
      "No model key needed. The agents' replies and the tools' results come from a file in `tests/`; you are the people.",
    ),
    ...shown.map(({ name, file, workflow }) =>
      section(
        `*${inline(name)}*\n${inline(workflow.name)}  ·  ${code(file)}`,
        authoringButton("play", { name: file }),
      ),
    ),
    ...more(tests.length - most, "scripts"),
    ...(broken > 0
      ? [context(`:warning: ${count(broken, "test file")} cannot be read. \`threadrun test\` says why.`)]
      : []),
  ];
}
