import { lacksRole } from "../../engine/library/drafts.js";
import type { WorkflowLibrary } from "../../engine/library/library.js";
import { authoringId } from "../../views/authoring/actions.js";
import {
  newWorkflowBlock,
  scriptBlocks,
  unpublishedBlocks,
  workflowButtons,
} from "../../views/authoring/workflows.js";
import { modal } from "../../views/modals/modal.js";
import type { HomeSlots } from "../home/slots.js";
import type { Listeners } from "../listeners.js";
import type { ReadScripts } from "./test-runs.js";

// Home leaves 30 blocks for these, and a dialog holds 100. A draft takes two.
const onHome = { drafts: 8, scripts: 4 };
const inDialog = { drafts: 48, scripts: 90 };

export function workflowsSlot(library: WorkflowLibrary, readScripts?: ReadScripts): HomeSlots["workflows"] {
  return async (viewer) => {
    const [records, scripts] = await Promise.all([
      lacksRole(viewer, "see drafts") ? [] : library.records(),
      readScripts?.(),
    ]);
    const byName = new Map(records.map((record) => [record.name, record]));
    return {
      top: viewer.roles.includes("developer") ? [newWorkflowBlock] : [],
      buttons(name) {
        const record = byName.get(name);
        return record ? workflowButtons(record, viewer) : [];
      },
      bottom: [
        ...unpublishedBlocks(records, viewer, onHome.drafts),
        ...(scripts ? scriptBlocks(scripts.tests, scripts.broken, onHome.scripts) : []),
      ],
    };
  };
}

/** What did not fit on Home. */
export function listenForLists(
  listeners: Listeners,
  library: WorkflowLibrary,
  readScripts?: ReadScripts,
): void {
  listeners.onClick(authoringId("drafts"), (click) =>
    click.openModal(async () => {
      const viewer = await click.actor();
      const refusal = lacksRole(viewer, "see drafts");
      return (
        refusal ??
        modal({
          title: "Drafts",
          blocks: unpublishedBlocks(await library.records(), viewer, inDialog.drafts),
        })
      );
    }, "replace"),
  );
  if (!readScripts) return;
  listeners.onClick(authoringId("scripts"), (click) =>
    click.openModal(async () => {
      const { tests, broken } = await readScripts();
      return modal({ title: "Scripted runs", blocks: scriptBlocks(tests, broken, inDialog.scripts) });
    }, "replace"),
  );
}
