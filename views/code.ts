// Finding the code in Markdown. Slack may see it otherwise, so nothing's safety rests on this.

interface Fence {
  /** Its opening line, and a line that closes it. */
  opening: string;
  closing: string;
  isOpen: boolean;
  code: string;
}

/** A fenced block, or a paragraph with the blank lines after it. */
export interface Passage {
  source: string;
  fence?: Fence;
}

/** A fence may stand in a quotation or a list. */
const fenceOpening = /^([ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?!.*`)|~{3,})/;

/** Captures the backticks and what is between them. */
export const codeSpan = /(?<![`\\])(`+)(?!`)([^]+?)(?<!`)\1(?!`)/g;

export function passagesOf(text: string): Passage[] {
  const passages: Passage[] = [];
  let [margin, mark] = ["", ""];
  let isAfterBlank = false;
  for (const line of text.split(/(?<=\n)/)) {
    const last = passages.at(-1);
    const isBlank = !line.trim();
    if (last?.fence?.isOpen) {
      const inner = withoutMargin(line, margin);
      last.source += line;
      if (/^ {0,3}(`+|~+)\s*$/.exec(inner)?.[1]?.startsWith(mark)) last.fence.isOpen = false;
      else last.fence.code += inner;
      continue;
    }
    const opened = fenceOpening.exec(line);
    if (opened) {
      [margin, mark] = [(opened[1] ?? "").replace(/[^\t>]/g, " "), opened[2] ?? ""];
      const fence = { opening: line.trimEnd(), closing: margin + mark, isOpen: true, code: "" };
      passages.push({ source: line, fence });
    } else if (last && !last.fence && (isBlank || !isAfterBlank)) last.source += line;
    else passages.push({ source: line });
    isAfterBlank = isBlank;
  }
  return passages;
}

function withoutMargin(line: string, margin: string): string {
  let at = 0;
  while (at < margin.length && line[at] === margin[at]) at++;
  return line.slice(at);
}

/** The backticks that nothing closes, with all after them: code that is cut off, or still being written. */
export function openSpanIn(paragraph: string): string {
  const at = paragraph.replace(codeSpan, (span) => " ".repeat(span.length)).search(/(?<!\\)`/);
  return at < 0 ? "" : paragraph.slice(at);
}

/** Markdown's older kind of code block. An item of a nested list is indented too. */
export const isIndentedCode = (paragraph: string): boolean =>
  /^( {4}|\t)(?!\s*([-*+]|\d+[.)]) )/.test(paragraph);

export function codeIn({ source, fence }: Passage): string {
  if (fence) return fence.code;
  if (isIndentedCode(source)) return source;
  return [...(source.match(codeSpan) ?? []), openSpanIn(source)].join("");
}
