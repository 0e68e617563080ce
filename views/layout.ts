// Slack has no tables in dialogs or App Home, and refuses a view that is too large.
import type { Button, KnownBlock, SectionBlock } from "@slack/types";
import { chunk, compact } from "es-toolkit/array";
import { stringifyJson } from "../engine/workflow/json-text.js";
import { formatDuration } from "../engine/workflow/time.js";
import { mrkdwn, type Part } from "./text.js";

/** Two cells of trusted mrkdwn. */
export type Row = [left: string, right: string];

const ROWS_PER_SECTION = 5;
const CELL_LIMIT = 2000;

export const divider: KnownBlock = { type: "divider" };

export function table(rows: Row[], heading?: Row): SectionBlock[] {
  const all = heading ? [heading.map((cell) => `*${cell}*`), ...rows] : rows;
  return chunk(all, ROWS_PER_SECTION).map((some) => ({
    type: "section",
    fields: some.flat().map((cell) => mrkdwn(cell, CELL_LIMIT)),
  }));
}

/** Never empty. An item that alone weighs more than a page may has one to itself. */
export function paginate<Item>(
  items: Item[],
  most: { items: number; weight: number },
  weightOf: (item: Item) => number,
): Item[][] {
  let page: Item[] = [];
  const pages = [page];
  let weight = 0;
  for (const item of items) {
    const own = weightOf(item);
    if (page.length === most.items || (page.length > 0 && weight + own > most.weight)) {
      pages.push((page = []));
      weight = 0;
    }
    page.push(item);
    weight += own;
  }
  return pages;
}

/** The buttons to the pages before and after `page`, where there are such. */
export function pageButtons(
  page: number,
  pages: number,
  turn: (label: string, to: number) => Button,
): Button[] {
  return compact([page > 0 && turn("Previous", page - 1), page + 1 < pages && turn("Next", page + 1)]);
}

/** A modal holds 100 blocks and 250 kB, and a page needs room for what stands around it. */
export function pagesOf(blocks: KnownBlock[], blocksPerPage = 20, bytesPerPage = 40_000): KnownBlock[][] {
  const bytesOf = (block: KnownBlock): number => Buffer.byteLength(stringifyJson(block));
  return paginate(blocks, { items: blocksPerPage, weight: bytesPerPage }, bytesOf);
}

export const dotted = (...parts: Part[]): string => parts.filter(Boolean).join(" · ");
export const lines = (...parts: Part[]): string => parts.filter(Boolean).join("\n");

/** `route_error` as "Route error". */
export const inWords = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const elapsed = (ms: number): string =>
  ms < 1000 ? `${Math.max(0, Math.round(ms))} ms` : formatDuration(Math.round(ms / 1000) * 1000);

export const number = (amount: number): string => amount.toLocaleString("en-US");
