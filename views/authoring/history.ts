import type { ConfirmationDialog, KnownBlock, ModalView } from "@slack/types";
import { compact } from "es-toolkit/array";
import type { Difference } from "../../engine/workflow/difference.js";
import type { VersionRecord, WorkflowRecord } from "../../engine/library/records.js";
import type { Actor } from "../../engine/rules/people.js";
import { divider } from "../layout.js";
import { modal } from "../modals/modal.js";
import { actions, confirmation, context, date, header, inline, mention, plain, section } from "../text.js";
import { authoringButton } from "./actions.js";
import { sizeOf, startOfSource } from "./source.js";
import { standingBlock } from "./workflows.js";

const MOST_SOURCE_BLOCKS = 20;

const originOf = ({ number, by, at }: VersionRecord): string =>
  `*v${number}*  ·  ${by ? `published by ${mention(by)}` : "from a file"}, ${date(at)}`;

/** `versions` is one page, newest first. */
export function historyModal(
  record: WorkflowRecord,
  versions: VersionRecord[],
  viewer: Actor,
  seal: string,
): ModalView {
  const { name, draft, isActive, file } = record;
  const older = (versions.at(-1)?.number ?? 1) - 1;
  const discard = confirmLoss(
    "Discard the draft?",
    `The unpublished text of ${name} will be gone for good.`,
    "Discard",
  );
  const deactivate = confirmLoss(
    "Deactivate it?",
    `Nobody can start ${name} until it is published again. Runs under way go on.`,
    "Deactivate",
  );
  const mayDeactivate = isActive && !file && viewer.roles.includes("reviewer");
  const buttons = compact([
    authoringButton("export", { name }),
    draft && authoringButton("discard", { name, seal }, { confirm: discard }),
    mayDeactivate && authoringButton("deactivate", { name }, { confirm: deactivate, style: "danger" }),
  ]);
  const blocks = compact([
    standingBlock(record),
    actions(buttons),
    divider,
    ...versions.map((one) =>
      section(originOf(one), authoringButton("version", { name, version: one.number })),
    ),
    versions.length === 0 && context("It has never been published."),
    older > 0 && actions([authoringButton("history", { name, version: older }, { text: plain("Older") })]),
  ]);
  return modal({ title: "History", blocks });
}

/** `difference` is from the version before, if there is one. */
export function versionModal(
  record: WorkflowRecord,
  version: VersionRecord,
  difference: Difference | undefined,
  seal: string,
): ModalView {
  const { name, draft } = record;
  const target = { name, version: version.number };
  const confirm =
    draft &&
    confirmLoss("Replace the draft?", `The present draft of ${name} will be gone for good.`, "Restore");
  const isDifferent = version.text !== (draft ?? record.latest)?.text;
  const bounded = (text: string): KnownBlock[] =>
    startOfSource(text, MOST_SOURCE_BLOCKS, "It goes on. *Export YAML* has the whole text.");
  const since = header(`Changes since v${version.number - 1}`);
  return modal({
    title: `Version ${version.number}`,
    blocks: [
      section(`*${inline(name)}* ${originOf(version)}`),
      actions([
        ...(isDifferent ? [authoringButton("restore", { ...target, seal }, { confirm })] : []),
        authoringButton("export", target),
        authoringButton("history", { name }),
      ]),
      ...(difference ? [since, context(sizeOf(difference)), ...bounded(difference.text)] : []),
      header("Full text"),
      ...bounded(version.text),
    ],
  });
}

const confirmLoss = (title: string, text: string, label: string): ConfirmationDialog => ({
  ...confirmation(title, text, label),
  deny: plain("Keep it"),
  style: "danger",
});
