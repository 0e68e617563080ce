import type { KnownBlock } from "@slack/types";
import type { Difference } from "../../engine/workflow/difference.js";
import { context, count, preformatted, TEXT_LIMIT, visible } from "../text.js";

// Whole lines where they fit, and never half of a character.
const piece = new RegExp(`[^]{1,${TEXT_LIMIT - 100}}(?:\\n|$)|[^]{1,${TEXT_LIMIT - 100}}`, "gu");

/** All of a text, in parts that each fit a block, with what is invisible in it spelt out. */
export const pieces = (text: string): string[] =>
  (visible(text).match(piece) ?? []).map((part) => part.replace(/\n$/, ""));

export const sourceBlocks = (text: string): KnownBlock[] => pieces(text).map(preformatted);

/** The first `most` blocks of a text, and `note` if it has more. */
export function startOfSource(text: string, most: number, note: string): KnownBlock[] {
  const blocks = sourceBlocks(text);
  return blocks.length > most ? [...blocks.slice(0, most), context(note)] : blocks;
}

export const sizeOf = ({ added, removed }: Difference): string =>
  `${count(added, "line")} added, ${removed} removed`;
