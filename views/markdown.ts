// Untrusted Markdown. Each rule holds inside code too, so none depends on parsing it as Slack does.
// Code that a rule would change is not sent as Markdown at all: see `prose.ts`.
import { openSpanIn, passagesOf } from "./code.js";

/** The most that a part grows by, at either end, where code is cut. */
const LONGEST_MARK = 60;

const defusals: [RegExp, string][] = [
  // Mentions, channels, dates, links with a label, and their HTML spellings.
  [/<(?=[@#]\w|![a-z]+[|>^]|[a-z][\w+.-]{0,80}:[^<>|\n]*\||www\.|(?:a|img)\s)/gi, "&lt;"],
  // A space parts a link or an image from its address. A plain call such as `handlers[0](event)` stays.
  [/\]\((?![\w ,'"]{0,40}\))/g, "] ("],
  [/^([ \t>*+\-\d.)]*\[(?:[^[\]\\]|\\[^])*\]):/gm, "$1 :"],
  [/(?<!\w)@(?=(?:here|channel|everyone)\b)/gi, "@\u2060"],
];

/** The same text, with nothing in it that pings, loads an image, or hides where a link goes. */
export function inert(text: string): string {
  return defusals.reduce((safe, [pattern, replacement]) => safe.replace(pattern, replacement), text);
}

/** Unfinished text without the tail that its next characters could turn into something live. */
export function settledPart(text: string): string {
  const lineStart = text.lastIndexOf("\n") + 1;
  const tail = text.slice(lineStart).search(/<(?! )[^<>]*$|\](?:\([^()]*)?$|@\w*$|[\ud800-\udbff]$/);
  return tail < 0 ? text : text.slice(0, lineStart + tail);
}

/** Cuts after a line if one is near, else after a word, and never inside a character. */
function cutPoint(text: string, maxBytes: number): number {
  const { read } = new TextEncoder().encodeInto(text.slice(0, maxBytes + 1), new Uint8Array(maxBytes));
  if (read === text.length) return read;
  const head = text.slice(0, read);
  const breaks = ["\n", " "].map((mark) => head.lastIndexOf(mark) + 1);
  return breaks.find((at) => at > read / 2) ?? read;
}

/**
 * Parts of about `maxBytes` at most. Code that has to be cut is closed, and opened again in the next part.
 * Adding text changes only the last part, so a reply can be split while it is written.
 */
export function splitMarkdown(text: string, maxBytes: number): string[] {
  const parts: string[] = [];
  let reopening = "";
  for (let rest = text; rest;) {
    const at = cutPoint(rest, maxBytes);
    let part = reopening + rest.slice(0, at);
    const last = at < rest.length ? passagesOf(part).at(-1) : undefined;
    const span = last && !last.fence ? openSpanIn(last.source) : "";
    const isSpanMoved = span.length < at / 2;
    rest = rest.slice(isSpanMoved ? at - span.length : at);
    if (last?.fence?.isOpen) {
      const { opening, closing } = last.fence;
      part = part.replace(/\n?$/, "\n") + closing.slice(0, LONGEST_MARK);
      reopening = `${opening.slice(0, LONGEST_MARK)}\n`;
    } else if (isSpanMoved) [part, reopening] = [part.slice(0, part.length - span.length), ""];
    else {
      reopening = /^`+/.exec(span)?.[0].slice(0, LONGEST_MARK) ?? "";
      part += reopening;
    }
    parts.push(part);
  }
  return parts;
}
