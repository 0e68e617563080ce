// What a person pastes to finish connecting: the address that their browser ended on, or the page's short code.
import { randomInt } from "node:crypto";

/** Without the letters and digits that are taken for each other. */
const ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789";
const CODE_LENGTH = 8;

export const newShortCode = (): string =>
  Array.from({ length: CODE_LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");

export const spelt = (shortCode: string): string => `${shortCode.slice(0, 4)}-${shortCode.slice(4)}`;

export function shortCodeIn(pasted: string): string | undefined {
  const letters = pasted.toUpperCase().replace(/[^\p{L}\p{N}]/gu, "");
  return letters.length === CODE_LENGTH ? letters : undefined;
}

/** Takes Slack's link markup, quotes, a wrapped line, a missing scheme and words around it. */
export function answerIn(pasted: string): URLSearchParams {
  const text = pasted.replace(/[\r\n\p{Cf}]/gu, "").replace(/&(amp;)+/g, "&");
  const [query = ""] = /(?<![^?&#\s])(code|state|error|iss)=[^\s<>|"'`“”‘’]*/.exec(text) ?? [];
  const answer = new URLSearchParams(query.replace(/#.*/, ""));
  // Ours has none of these, so they end the sentence and not the address.
  answer.set("state", answer.get("state")?.replace(/[^\w-]+$/, "") ?? "");
  return answer;
}
