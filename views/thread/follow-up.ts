import type { KnownBlock } from "@slack/types";
import type { RunState } from "../../engine/rules/state.js";
import { context, mention, quote, truncate } from "../text.js";

/** What a person wrote as they started a follow-up. `quoted` fits their words into the space that there is. */
export function followUpMessage({ link }: RunState, quoted: (text: string) => KnownBlock[]): KnownBlock[] {
  if (!link?.message) return [];
  return [context(`↪️ ${mention(link.message.by)} wrote with the follow-up:`), ...quoted(link.message.text)];
}

/** The first `max` characters of the message, and `note` if it has more. */
export const followUpInBrief = (state: RunState, max: number, note?: string): KnownBlock[] =>
  followUpMessage(state, (text) => [
    quote(truncate(text, max)),
    ...(note && text.length > max ? [context(note)] : []),
  ]);
