// Untrusted Markdown as blocks that are inert, and that show its code character for character.
import type { KnownBlock, RichTextBlock, RichTextBlockElement, RichTextElement } from "@slack/types";
import { stringifyJson } from "../engine/workflow/json-text.js";
import { codeIn, codeSpan, isIndentedCode, type Passage, passagesOf } from "./code.js";
import { inert } from "./markdown.js";
import { literal, truncate } from "./text.js";

/** A message holds 50 blocks, and Slack expands Markdown into several. */
const MOST_BLOCKS = 9;
/** Defusing and styling add bytes, and a message has only so much room beyond its text. */
const MOST_GROWTH = 2500;

/** Slack may read an entity, or an address in angle brackets, even in code. */
const slackMayRead = /&(?:lt|gt|amp);|<(?:https?|mailto):/i;

const sizeOf = (blocks: KnownBlock[]): number => Buffer.byteLength(stringifyJson(blocks));

const plainly = (text: string): RichTextElement[] => (text ? [{ type: "text", text }] : []);

/** A link shows its address, so it hides nothing. */
function linked(text: string): RichTextElement[] {
  return text
    .split(/(https?:\/\/[\w.-]+(?:[^\s<>()[\]|]*[\w/])?)/)
    .flatMap((piece, index) =>
      index % 2 && URL.canParse(piece) ? { type: "link", url: piece } : plainly(piece),
    );
}

function emphasised(text: string, hasLinks: boolean): RichTextElement[] {
  return text.split(/(?<![\w*])\*\*([^*\n]+)\*\*/).flatMap((piece, index) => {
    if (index % 2) return { type: "text", text: piece, style: { bold: true } };
    return hasLinks ? linked(piece) : plainly(piece);
  });
}

function inlineElements(paragraph: string, hasLinks: boolean): RichTextElement[] {
  if (isIndentedCode(paragraph)) return plainly(paragraph);
  // The pieces come in threes: words, backticks, code.
  return paragraph.split(codeSpan).flatMap((piece, index) => {
    if (index % 3 === 0) return emphasised(piece, hasLinks);
    // A space on both sides only parts the code from its backticks.
    const text = piece.replace(/^ (.*\S.*) $/s, "$1");
    return index % 3 === 1 ? [] : { type: "text", text, style: { code: true } };
  });
}

/** Slack interprets nothing in rich text. Bold and code are styled, and the rest is as given. */
function richText(passages: Passage[], look: "section" | "quote"): RichTextBlock {
  const elements = passages.flatMap(({ source, fence }, index): RichTextBlockElement[] => {
    if (fence) {
      const text = fence.code.replace(/\r?\n$/, "") || " ";
      return [{ type: "rich_text_preformatted", elements: [{ type: "text", text }] }];
    }
    const next = passages[index + 1];
    // An element ends its line by itself.
    const text = next && !next.fence ? source.replace(/\n$/, "") : source.trimEnd();
    if (!text.trim()) return [];
    return [{ type: `rich_text_${look}`, elements: inlineElements(text, look === "section") }];
  });
  return elements.length > 0 ? { type: "rich_text", elements } : literal("", look);
}

/** For where Slack takes no Markdown, such as a dialog. */
export const styled = (text: string): RichTextBlock => richText(passagesOf(text), "quote");

/** The start of what an agent wrote, marked as the agent's. */
export const agentsWords = (text: string | false | undefined): RichTextBlock[] =>
  text && text.trim() ? [styled(truncate(`🤖 ${text.trim()}`, 400))] : [];

/**
 * For messages only, and 12,000 characters in all; see `splitMarkdown`. A passage whose code would have to be
 * defused goes as rich text, which is exact and inert whatever Slack does with code in Markdown.
 */
export function proseBlocks(text: string): KnownBlock[] {
  const defused = passagesOf(inert(text)).map(codeIn);
  const runs: { isRich: boolean; passages: Passage[] }[] = [];
  for (const [index, passage] of passagesOf(text).entries()) {
    const code = codeIn(passage);
    const isRich = code !== defused[index] || slackMayRead.test(code);
    const last = runs.at(-1);
    if (last && (last.isRich === isRich || !passage.source.trim() || runs.length === MOST_BLOCKS)) {
      last.passages.push(passage);
      last.isRich ||= isRich;
    } else runs.push({ isRich, passages: [passage] });
  }
  const blocks = runs.flatMap(({ isRich, passages }): KnownBlock[] => {
    if (isRich) return [richText(passages, "section")];
    const source = passages.map((passage) => passage.source).join("");
    return source.trim() ? [{ type: "markdown", text: inert(source) }] : [];
  });
  const unstyled = [literal(text)];
  return sizeOf(blocks) > sizeOf(unstyled) + MOST_GROWTH ? unstyled : blocks;
}
