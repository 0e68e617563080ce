// Slack has no tables in dialogs or App Home, and refuses a view that is too large.
import type { KnownBlock, SectionBlock } from "@slack/types";
import { formatDuration } from "../../engine/workflow/time.js";
import { mrkdwn } from "../text.js";

/** Two cells of trusted mrkdwn. */
export type Row = [left: string, right: string];

const rowsPerSection = 5;
const cellLimit = 2000;
const blocksPerPage = 20;
const charactersPerPage = 40_000;

export const divider: KnownBlock = { type: "divider" };

export function table(rows: Row[], heading?: Row): SectionBlock[] {
  const all = heading ? [heading.map((cell) => `*${cell}*`), ...rows] : rows;
  return Array.from({ length: Math.ceil(all.length / rowsPerSection) }, (_, index) => ({
    type: "section",
    fields: all
      .slice(index * rowsPerSection, (index + 1) * rowsPerSection)
      .flat()
      .map((cell) => mrkdwn(cell, cellLimit)),
  }));
}

/** Never empty. */
export function pagesOf(blocks: KnownBlock[]): KnownBlock[][] {
  let page: KnownBlock[] = [];
  const pages = [page];
  let characters = 0;
  for (const block of blocks) {
    const size = JSON.stringify(block).length;
    if (page.length === blocksPerPage || (page.length > 0 && characters + size > charactersPerPage)) {
      pages.push((page = []));
      characters = 0;
    }
    page.push(block);
    characters += size;
  }
  return pages;
}

type Part = string | false | null | undefined;

export const dotted = (...parts: Part[]): string => parts.filter(Boolean).join(" · ");
export const lines = (...parts: Part[]): string => parts.filter(Boolean).join("\n");

/** `route_error` as "Route error". */
export const inWords = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const elapsed = (ms: number): string =>
  ms < 1000 ? `${Math.max(0, Math.round(ms))} ms` : formatDuration(Math.round(ms / 1000) * 1000);

export const number = (amount: number): string => amount.toLocaleString("en-US");
