// What a person pastes to finish connecting: the address that their browser ended on, or the page's short code.
import { randomBytes, randomInt } from "node:crypto";

/** Without the letters and digits that are taken for each other. */
const ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789";
const CODE_LENGTH = 8;

export const newState = (): string => randomBytes(24).toString("hex");
const ourState = /^[\da-f]{1,48}/;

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
  // A code may end in a full stop, so that is the sentence's only if there are other words.
  const ending = /\s/.test(text.trim()) ? /[.,;!?)\]*]{1,5}$/ : /[,;)\]*]{1,5}$/;
  const answer = new URLSearchParams(query.replace(/#.*/, "").replace(ending, ""));
  // What follows ours is the next line, or the same address once more.
  answer.set("state", ourState.exec(answer.get("state") ?? "")?.[0] ?? "");
  return answer;
}
