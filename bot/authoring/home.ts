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
import type { HomeSections } from "../home/draw.js";
import { actorOf } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { asPage } from "../reply.js";
import type { ReadScripts } from "../services.js";

// Home leaves 30 blocks for these, and a dialog holds 100. A draft takes two.
const onHome = { drafts: 8, scripts: 4 };
const inList = { drafts: 48, scripts: 90 };

export function authorsSection(
  library: WorkflowLibrary,
  readScripts?: ReadScripts,
): HomeSections["workflows"] {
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
export function listenForLists(listeners: Listeners, readScripts?: ReadScripts): void {
  listeners.onClick(authoringId("drafts"), (click) =>
    asPage(async () => {
      const viewer = await actorOf(click);
      const refusal = lacksRole(viewer, "see drafts");
      if (refusal) return refusal;
      const records = await click.services.drafts.library.records();
      return modal({ title: "Drafts", blocks: unpublishedBlocks(records, viewer, inList.drafts) });
    }),
  );
  if (!readScripts) return;
  listeners.onClick(authoringId("scripts"), () =>
    asPage(async () => {
      const { tests, broken } = await readScripts();
      return modal({ title: "Scripted runs", blocks: scriptBlocks(tests, broken, inList.scripts) });
    }),
  );
}
