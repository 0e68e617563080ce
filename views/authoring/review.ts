import type { KnownBlock, ModalView } from "@slack/types";
import type { Review } from "../../engine/library/drafts.js";
import { describeExposure } from "../../engine/workflow/exposure.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { modal } from "../modals/modal.js";
import { actions, context, header, inline, listOf, mention, paragraph, plain, section } from "../text.js";
import { authoringButton, authoringId } from "./actions.js";
import { pieces, sizeOf, sourceBlocks, startOfSource } from "./source.js";
import { standingBlock } from "./workflows.js";

const MOST_DIFFERENCE_BLOCKS = 15;

/** The submit button is there only for someone who can publish, and only beneath the whole text. */
export function reviewModal(review: Review): ModalView {
  const { record, text, workflow, difference, exposure, warnings, seal, objection } = review;
  const { name, latest } = record;
  const next = (latest?.number ?? 0) + 1;
  const schedules = workflow.schedules.length > 0 && !objection;
  const waysOn = record.file ? (["export"] as const) : (["ask", "export"] as const);
  const tooLong = "The difference is too long to show whole. Read the full text below.";
  const waysOnBlock = actions(waysOn.map((action) => authoringButton(action, { name })));
  const compared: KnownBlock[] = latest
    ? [
        header(`Changes since v${latest.number}`),
        context(difference.text ? sizeOf(difference) : "None."),
        ...startOfSource(difference.text, MOST_DIFFERENCE_BLOCKS, tooLong),
      ]
    : [];
  return modal({
    title: `Publish v${next}`,
    callbackId: authoringId("publish"),
    metadata: stringifyJson({ name, seal }),
    submit: objection ? undefined : "Publish",
    blocks: [
      standingBlock(record),
      ...(objection ? [section(`:no_entry: ${inline(objection, 1000)}`), waysOnBlock] : []),
      ...(warnings.length > 0
        ? [
            paragraph(
              listOf(
                warnings.map((warning) => `⚠️ ${warning}`),
                10,
                "\n",
              ),
            ),
          ]
        : []),
      header("What it can do"),
      ...pieces(describeExposure(exposure).join("\n")).map(paragraph),
      ...(schedules ? [section(":warning: *Its schedules will start runs as you, with your rights.*")] : []),
      ...compared,
      header("Full text"),
      ...sourceBlocks(text),
    ],
  });
}

/** What a reviewer is sent when someone presses Ask for review. */
export function reviewRequest(
  from: string,
  { record, difference }: Review,
): { text: string; blocks: KnownBlock[] } {
  const text = `${mention(from)} asks you to review ${inline(record.name)}`;
  const open = authoringButton("publish", { name: record.name }, { text: plain("Review") });
  return { text, blocks: [section(`${text}: ${sizeOf(difference)}.`, open)] };
}
