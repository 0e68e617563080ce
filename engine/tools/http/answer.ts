// What an HTTP server's answer says of a call.
import { STATUS_CODES } from "node:http";
import type { ToolOutcome } from "../../ports.js";
import type { Redactor } from "../../secrets.js";
import { parseJson, stringifyJson } from "../../workflow/json-text.js";
import type { Json } from "../../workflow/types.js";
import { mediaMark, REFUSALS, tooLarge, unknownOutcome } from "../outcomes.js";

/** Of the body that comes with a refusal or a server's own fault, in characters. */
const EXCERPT = 500;

const fixes: Record<number, string> = {
  401: "Check its entry under httpServers in threadrun.yml: it needs a valid token under headers, or auth: person",
  429: "Try again later",
};

export interface Answer {
  status: number;
  type: string;
  location?: string;
  challenge?: string;
  /** Unset if they are over the limit, or broke off in an answer that is no success. */
  bytes?: Buffer;
}

export const statusText = (status: number): string => `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();

function textIn(bytes: Buffer, type: string): string | undefined {
  const [, charset = "utf-8"] = /charset="?([\w-]+)/i.exec(type) ?? [];
  try {
    return new TextDecoder(charset.replace(/^utf8.*/i, "utf-8"), { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Undefined for bytes that are no text. */
function bodyOf({ bytes, type }: Answer): Json | undefined {
  if (!bytes?.length) return null;
  const text = /^(image|audio|video)\/|\/(pdf|zip)/i.test(type) ? undefined : textIn(bytes, type);
  if (text === undefined) return undefined;
  try {
    // Many servers call their JSON plain text or HTML, but there a bare 1.10 is text.
    return /json/i.test(type) || /^\s*[[{]/.test(text) ? (parseJson(text) as Json) : text;
  } catch {
    return text;
  }
}

export function outcomeOf(answer: Answer, tool: string, isRead: boolean, redactor: Redactor): ToolOutcome {
  const { status, bytes } = answer;
  const mimeType = answer.type.replace(/\s*;.*/, "") || "application/octet-stream";
  const read = bodyOf(answer);
  const body = read === undefined ? mediaMark(mimeType) : read;
  if (status < 300) {
    if (!bytes) return tooLarge(tool, isRead);
    return {
      kind: "result",
      output: { status, body },
      media: read === undefined ? [{ mimeType, bytes }] : [],
    };
  }

  // Before the cut, which could leave half a secret that nothing recognises.
  const said = redactor.text(
    typeof body === "string" ? body.trim() : body === null ? "" : stringifyJson(body),
  );
  const excerpt = said.length > EXCERPT ? `${said.slice(0, EXCERPT)}…` : said;
  const brief = statusText(status) + (excerpt && ` (${excerpt})`);
  if (status < 400) {
    const fix = "Check the url and the tool's path under httpServers in threadrun.yml";
    return isRead
      ? { kind: "error", text: `${tool} got ${brief}, and follows redirects only within its origin. ${fix}.` }
      : unknownOutcome(tool, `the server answered ${brief}, and a write follows no redirect. ${fix}`);
  }
  if (status >= 500) return unknownOutcome(tool, `the server answered ${brief}`);
  if (!REFUSALS.has(status))
    return { kind: "error", text: `The server answered ${statusText(status)}${said ? `: ${said}` : "."}` };
  const fix = fixes[status] ?? "Check its entry under httpServers in threadrun.yml";
  const text = `${tool} was turned away with ${brief}. ${fix}.`;
  return { kind: "unsent", text, ...(status === 429 && { isRateLimited: true }) };
}
