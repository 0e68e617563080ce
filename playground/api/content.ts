import { z } from "zod";
import { acceptMessageBlocks } from "../blocks/check.js";
import { nodesIn, textOf } from "../blocks/read.js";
import { refuse } from "../errors.js";
import type { Message } from "../model.js";
import type { Simulator } from "../simulator.js";
import { type Args, flag, optional } from "./method.js";

export type Content = Pick<Message, "text" | "blocks">;

const MAX_TEXT = 40_000;
const MAX_METADATA_BYTES = 4000;
const BROADCAST = /<!(?:here|channel|everyone)[|>]/;
const BARE_BROADCAST = /(?<![\w@])@(?:here|channel|everyone)\b/;
const metadataSchema = z.object({
  event_type: z.string().regex(/^[\w-]+$/),
  event_payload: z.record(z.string(), z.unknown()),
});

export function contentOf(slack: Simulator, args: Args): Content {
  const [text, markdown] = [optional(args, "text"), optional(args, "markdown_text")];
  if (markdown && (text || args.blocks)) refuse("markdown_text_conflict");
  const given = markdown ? [{ type: "markdown", text: markdown }] : args.blocks;
  const blocks = given === undefined ? [] : acceptMessageBlocks(given);
  if (!text && blocks.length === 0) refuse("no_text");
  const content = {
    text: (text ?? markdown ?? "").slice(0, MAX_TEXT),
    blocks: blocks.length > 0 ? blocks : undefined,
  };
  notePings(slack, content, flag(args, "link_names"));
  return content;
}

export function metadataOf(slack: Simulator, args: Args): Pick<Message, "metadata"> {
  if (args.metadata === undefined) return {};
  if (Buffer.byteLength(JSON.stringify(args.metadata)) > MAX_METADATA_BYTES) refuse("metadata_too_large");
  const metadata = metadataSchema.safeParse(args.metadata).data;
  if (!metadata) slack.violations.push(`invalid metadata was dropped: ${JSON.stringify(args.metadata)}`);
  return metadata ? { metadata } : {};
}

/** A thread hangs on its root. With an unknown root the message lands in the channel itself. */
export function threadOf(slack: Simulator, channel: string, args: Args): Pick<Message, "thread_ts"> {
  const parent = slack.workspace.message(channel, optional(args, "thread_ts") ?? "");
  return parent && !parent.visibleTo ? { thread_ts: parent.thread_ts ?? parent.ts } : {};
}

export function notePings(slack: Simulator, content: Content, linkNames = false): void {
  const pings = (text: unknown, bare: boolean): boolean =>
    BROADCAST.test(String(text)) || (bare && BARE_BROADCAST.test(String(text)));
  const inBlocks = [...nodesIn(content.blocks)].some(
    ({ type, text, verbatim }) =>
      type === "broadcast" || ((type === "mrkdwn" || type === "markdown") && pings(text, !verbatim)),
  );
  if (inBlocks || pings(content.text, linkNames)) slack.pings.push(textOf(content));
}

export function noteUnfurls(slack: Simulator, content: Content, args: Args): void {
  if (String(args.unfurl_links) === "false" && String(args.unfurl_media) === "false") return;
  slack.unfurls.push(...new Set(`${content.text} ${textOf(content)}`.match(/https?:\/\/[^\s|>)]+/g)));
}
