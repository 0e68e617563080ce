import type { KnownBlock } from "@slack/types";
import type { Inbox, InboxItem } from "../../engine/queries/inbox.js";
import { runButton } from "../actions.js";
import { divider, dotted } from "../details/layout.js";
import { date, header, link, mention, section } from "../text.js";
import { marksOf, runTitle } from "../thread/marks.js";
import { requestCard } from "../thread/request.js";
import { pager } from "./place.js";
import type { ListFacts } from "./run-row.js";

/** A request takes up to 11 blocks, and App Home holds 100. */
export const requestsPerPage = 8;

export function inboxBlocks(
  { items, hasMore }: Inbox,
  page: number,
  links: ListFacts["links"],
): KnownBlock[] {
  if (items.length === 0) {
    return [
      header("Nothing is waiting for you"),
      section(
        "Approvals, questions and stuck runs that need you appear here. To start a run, open *Workflows*.",
      ),
    ];
  }
  return [
    header(page === 0 ? "Waiting for you, oldest first" : `Waiting for you, page ${page + 1}`),
    ...items.flatMap((item) => itemBlocks(item, links.get(item.state.id))),
    ...pager(page, hasMore ? "" : undefined),
  ];
}

function itemBlocks({ state, request }: InboxItem, thread: string | undefined): KnownBlock[] {
  const about = dotted(
    runTitle(state),
    ...marksOf(state),
    `started by ${mention(state.initiator)}`,
    `waiting since ${date(request.openedAt)}`,
    thread && link(thread, "Open thread"),
  );
  return [
    section(about, runButton("details", { run: state.id })),
    ...requestCard(state, request, { isCompact: true }),
    divider,
  ];
}
