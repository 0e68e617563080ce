// Many open models write their reasoning into their text, between tags, and not every server takes it out.
import { textIn } from "../rules/lookup.js";
import type { Part } from "../rules/state.js";

const TAG = /<(\/?)(think|thinking|thought)>/;
const CODE_OR_TAG = new RegExp(String.raw`\`\`\`[^]*?(?:\`\`\`|$)|\`[^\`\n]*\`|${TAG.source}`, "g");
const START_OF_TAG = /<\/?[a-z]{0,8}$/;

/** A tag in code, or one that is only mentioned, stays text. */
function separate(whole: string): { text: string; thoughts: string[] } {
  const thoughts: string[] = [];
  const tokens = new RegExp(CODE_OR_TAG);
  let [text, from] = ["", 0];
  for (let found = tokens.exec(whole); found; found = tokens.exec(whole)) {
    const { 1: slash, 2: name, index } = found;
    if (!name) continue;
    const before = whole.slice(from, index);
    if (slash) {
      // Some chat templates open the tag themselves, so the reply only closes it.
      const endsLine = tokens.lastIndex === whole.length || whole[tokens.lastIndex] === "\n";
      if (from > 0 || name !== "think" || !(endsLine || before.endsWith("\n"))) continue;
      thoughts.push(before);
    } else {
      const end = whole.indexOf(`</${name}>`, index);
      const isFirst = !(text + before).trim();
      if (!isFirst && (end < 0 || name !== "think")) continue;
      text += before;
      thoughts.push(whole.slice(tokens.lastIndex, end < 0 ? undefined : end));
      tokens.lastIndex = end < 0 ? whole.length : end + `</${name}>`.length;
    }
    from = tokens.lastIndex;
  }
  return { text: (text + whole.slice(from)).trimStart(), thoughts };
}

export function withThinkingApart(parts: Part[]): Part[] {
  const { text, thoughts } = separate(textIn(parts.filter(({ type }) => type === "text")));
  if (thoughts.length === 0) return parts;
  return [
    { type: "reasoning", text: thoughts.join("\n").trim() },
    ...parts.filter(({ type }) => type === "reasoning"),
    { type: "text", text },
    ...parts.filter(({ type }) => type === "tool"),
  ];
}

/**
 * Passes on the pieces of a text, short of the thinking that it begins with. At any later tag it stops, since
 * only the whole text can tell what that is.
 */
export function hidingThinking(show: (piece: string) => void): (piece: string) => void {
  let pending = "";
  let closing: string | undefined;
  let [hasShown, hasStopped] = [false, false];
  return function take(piece): void {
    if (hasStopped) return;
    pending += piece;
    if (closing) {
      const end = pending.indexOf(closing);
      pending = end < 0 ? pending.slice(-closing.length) : pending.slice(end + closing.length);
      if (end < 0) return;
      closing = undefined;
    }
    if (!hasShown) pending = pending.trimStart();
    const tag = TAG.exec(pending);
    if (tag?.index === 0 && !tag[1] && !hasShown) {
      closing = `</${tag[2]}>`;
      return take("");
    }
    hasStopped = tag !== null;
    const sure = pending.slice(0, (tag ?? START_OF_TAG.exec(pending))?.index);
    pending = pending.slice(sure.length);
    hasShown ||= sure !== "";
    if (sure) show(sure);
  };
}
