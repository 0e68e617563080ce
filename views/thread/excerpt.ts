import type { KnownBlock } from "@slack/types";
import { proseBlocks, styled } from "../prose.js";
import { preformatted, quote, truncate } from "../text.js";

/** The space on a card for text of any length. It remembers whether anything was left out. */
export class Excerpt {
  isCut = false;

  constructor(
    private left: number,
    private readonly allowsMarkdown = false,
  ) {}

  get isFull(): boolean {
    return this.left <= 0;
  }

  /** Takes up space for text that is shown whole. */
  count(text: string): string {
    this.left -= text.length;
    return text;
  }

  take(text: string, share = 1): string {
    const room = Math.max(120, Math.floor(this.left * share));
    this.isCut ||= text.length > room;
    return this.count(truncate(text, room));
  }

  /** Somebody's words, set apart from the card's own. */
  quote(text: string | undefined, share?: number): KnownBlock[] {
    return text?.trim() ? [quote(this.take(text, share))] : [];
  }

  prose(text: string | undefined, share?: number): KnownBlock[] {
    if (!text?.trim()) return [];
    const shown = this.take(text, share);
    return this.allowsMarkdown ? proseBlocks(shown) : [styled(shown)];
  }

  exact(text: string, share?: number): KnownBlock {
    return preformatted(this.take(text, share));
  }
}
