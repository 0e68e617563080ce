import type { Button, KnownBlock } from "@slack/types";
import { chunk } from "es-toolkit/array";
import type { Published } from "../../engine/ports.js";
import { mayStart } from "../../engine/rules/access.js";
import type { Actor } from "../../engine/rules/people.js";
import { dotted, lines } from "../layout.js";
import { actions, button, codes, count, header, inline, section } from "../text.js";
import { homeActions, pager } from "./place.js";

/** What another feature adds to the list: 30 blocks around it, and buttons under each workflow. */
export interface WorkflowExtras {
  top: KnownBlock[];
  buttons(name: string): Button[];
  bottom: KnownBlock[];
}

const WORKFLOWS_PER_PAGE = 25;

export function workflowsBlocks(
  published: Published[],
  viewer: Actor,
  wanted: number,
  extras?: WorkflowExtras,
): KnownBlock[] {
  const listed = published
    .map((one) => ({
      ...one,
      isStartable: mayStart(one.workflow, viewer),
      buttons: extras?.buttons(one.workflow.name) ?? [],
    }))
    .filter(({ isStartable, buttons }) => isStartable || buttons.length > 0)
    .sort((one, other) => one.workflow.name.localeCompare(other.workflow.name));
  const pages = chunk(listed, WORKFLOWS_PER_PAGE);
  const page = Math.max(0, Math.min(wanted, pages.length - 1));
  const rows = (pages[page] ?? []).flatMap((row) => {
    const start = row.isStartable ? button("Start", homeActions.start, row.workflow.name) : undefined;
    return [section(describe(row), start), ...(row.buttons.length > 0 ? [actions(row.buttons)] : [])];
  });
  const nothing =
    published.length === 0
      ? "No workflow is published yet. An admin can add one to the project's `workflows` folder."
      : "There is no workflow that you may start. An admin can tell you who may start which.";
  return [
    header("Workflows"),
    ...(extras?.top ?? []),
    ...(rows.length > 0 ? rows : [section(nothing)]),
    ...pager(page, page + 1 < pages.length ? "more" : undefined),
    ...(extras?.bottom ?? []),
  ];
}

function describe({ workflow, version }: Published): string {
  return lines(
    dotted(
      `*${inline(workflow.name)}* v${version}`,
      count(workflow.tasks.length + workflow.finally.length, "task"),
      workflow.audience === "participants" && "Private",
      workflow.schedules.length > 0 && "Scheduled",
      codes(workflow.tags, 5, 40, " "),
    ),
    inline(workflow.description, 300),
  );
}
