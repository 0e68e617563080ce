// Approve acts at once, so no card may move while its page is open: a second click would land on another.
import type { KnownBlock } from "@slack/types";
import { sumBy } from "es-toolkit/math";
import type { InboxItem, RequestKey } from "../../engine/queries/inbox.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { runButton } from "../actions.js";
import { divider, dotted } from "../layout.js";
import { askers, date, header, link, section } from "../text.js";
import { marksOf, runTitle } from "../thread/marks.js";
import { requestCard } from "../thread/request.js";
import { pager } from "./place.js";
import type { ListFacts } from "./run-row.js";

const REQUESTS_PER_PAGE = 8;
/** App Home holds 100 blocks, and a card that stays may gain a line of small print. */
const ROOM_FOR_REQUESTS = 86;

/** A card's place on the page, with nothing of its run but about how many lines it took. */
export interface Slot extends RequestKey {
  lines: number;
}

export interface InboxLayout {
  slots: Slot[];
  isCompact: boolean;
}

export interface InboxPage {
  number: number;
  /** How many waiting requests stand on earlier pages. */
  skip: number;
  /** How the page was last drawn, and what each of its slots holds now. Unset when it has just been opened. */
  earlier?: InboxLayout & { items: (InboxItem | undefined)[] };
  /** What waits for the viewer and has no slot yet. */
  fresh: InboxItem[];
  /** How many wait on all pages, as far as they were counted. */
  total: { count: number; hasMore: boolean };
  links: ListFacts["links"];
}

const nothingWaits = [
  header("Nothing is waiting for you"),
  section("Approvals, questions and stuck runs that need you appear here. To start a run, open *Workflows*."),
];

export function inboxBlocks({ number, skip, earlier, fresh, total, links }: InboxPage): {
  blocks: KnownBlock[];
  layout?: InboxLayout;
} {
  if (!earlier && fresh.length === 0) return { blocks: nothingWaits };
  const isCompact =
    earlier?.isCompact ??
    sumBy(fresh.slice(0, REQUESTS_PER_PAGE), (item) => itemBlocks(item, links, false).length) >
      ROOM_FOR_REQUESTS;
  const slots = [...(earlier?.slots ?? [])];
  const cards = slots.flatMap((slot, index) => {
    const item = earlier?.items[index];
    return item ? itemBlocks(item, links, isCompact) : emptied(slot);
  });
  let added = 0;
  for (const item of fresh.slice(0, REQUESTS_PER_PAGE - slots.length)) {
    const blocks = itemBlocks(item, links, isCompact);
    if (cards.length + blocks.length > ROOM_FOR_REQUESTS) break;
    cards.push(...blocks);
    slots.push({ run: item.state.id, request: item.request.id, lines: linesIn(blocks) });
    added++;
  }
  const waiting = added + (earlier?.items.filter((item) => item?.isWaiting).length ?? 0);
  return {
    blocks: [
      header(
        `Waiting for you (${total.count}${total.hasMore ? "+" : ""}), ${number === 0 ? "oldest first" : `page ${number + 1}`}`,
      ),
      ...cards,
      ...pager(number, fresh.length > added ? String(skip + waiting) : undefined),
    ],
    layout: { slots, isCompact },
  };
}

function itemBlocks(
  { state, request, isWaiting }: InboxItem,
  links: ListFacts["links"],
  isCompact: boolean,
): KnownBlock[] {
  const thread = links.get(state.id);
  const about = dotted(
    runTitle(state),
    ...marksOf(state, request),
    `started by ${askers(state)}`,
    `waiting since ${date(request.openedAt)}`,
    thread && link(thread, "Open thread"),
  );
  // Someone else's direct message has neither a link nor Details for an approver.
  const details = state.chat?.isDirect && !thread ? undefined : runButton("details", { run: state.id });
  return [
    section(about, details),
    ...requestCard(state, request, { isCompact, isHoldingPlace: !isWaiting }),
    divider,
  ];
}

/** With its margins, a block takes about a line and a half. Where Slack wraps a line is not known. */
const linesIn = (blocks: KnownBlock[]): number =>
  Math.round(blocks.length * 1.5) + stringifyJson(blocks).split("\\n").length - 1;

/** Slack drops empty lines, so each holds a blank Braille cell. */
const emptied = ({ lines }: Slot): KnownBlock[] => [
  section(`➖ This request is no longer yours to answer.${"\n\u2800".repeat(Math.max(0, lines - 3))}`),
  divider,
];
