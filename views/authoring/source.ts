import type { KnownBlock } from "@slack/types";
import type { Difference } from "../../engine/library/difference.js";
import { count, preformatted, TEXT_LIMIT, visible } from "../text.js";

// Whole lines where they fit, and never half of a character.
const piece = new RegExp(`[^]{1,${TEXT_LIMIT - 100}}(?:\\n|$)|[^]{1,${TEXT_LIMIT - 100}}`, "gu");

/** All of a text, in parts that each fit a block, with what is invisible in it spelt out. */
export const pieces = (text: string): string[] =>
  (visible(text).match(piece) ?? []).map((part) => part.replace(/\n$/, ""));

export const sourceBlocks = (text: string): KnownBlock[] => pieces(text).map(preformatted);

export const sizeOf = ({ added, removed }: Difference): string =>
  `${count(added, "line")} added, ${removed} removed`;
