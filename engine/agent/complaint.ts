// Reads what a provider said, out of the many shapes in which errors come.
import { APICallError } from "@ai-sdk/provider";
import { parseJson } from "../workflow/json-text.js";

export interface Complaint {
  /** The HTTP status, or the one that an error within a stream names; else 0. */
  status: number;
  message: string;
  /** Codes and types, such as `context_length_exceeded`. */
  codes: string;
  /** In ms. */
  retryAfter?: number;
  /** Where a redirect leads. */
  location?: string;
}

/** A longer wait is more likely a mistake than advice. */
const LONGEST_RETRY_AFTER = 15 * 60_000;

/** Where one error holds another, the more telling first. OpenRouter has the provider's own under `metadata.raw`. */
const INNER = ["value", "metadata", "raw", "cause", "error", "message", "Message", "detail", "response"];

function parsed(text: string): unknown {
  try {
    return /^\s*[[{"]/.test(text) ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Goes down to the innermost words, and adds to `labels` the codes on the way. */
function wordsIn(error: unknown, labels: unknown[]): string | undefined {
  if (typeof error === "string") return wordsIn(parsed(error), labels) ?? (error || undefined);
  if (Array.isArray(error)) return wordsIn(error[0], labels);
  if (typeof error !== "object" || error === null) return undefined;
  const fields = error as Record<string, unknown>;
  labels.push(fields.statusCode, fields.code, fields.status, fields.type);
  // The SDK reads one shape of error, and of any other keeps only the status line.
  const body = APICallError.isInstance(error) ? (error.responseBody?.trim() ?? "") : "";
  if (body && !body.startsWith("<")) return wordsIn(body, labels);
  for (const key of INNER) {
    const words = wordsIn(fields[key], labels);
    if (words) return words;
  }
  // A refused connection to a name with several addresses has a code, and no message.
  return error instanceof Error ? wordsIn(fields.code, labels) : undefined;
}

const MS_IN: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /([\d.]+)\s?(ms|mil|s|m|h)/gi;

/** Such as "try again in 1m12.5s", "retry after 20 seconds", or Google's `"retryDelay": "34s"`. */
function delayIn(text: string): number {
  const [, named = ""] =
    /(?:(?:again|retry\w*) (?:in|after)|wait(?: for)?|retryDelay\W+)\s?((?:[\d.]+\s?[a-z]+\s?)+)/i.exec(
      text,
    ) ?? [];
  return [...named.toLowerCase().matchAll(DURATION)].reduce(
    (sum, [, amount, unit = ""]) => sum + Number(amount) * (MS_IN[unit] ?? 0),
    0,
  );
}

function retryAfterIn(text: string, headers: Record<string, string>): number | undefined {
  const value = headers["retry-after"] ?? "";
  const wait =
    Number(headers["retry-after-ms"]) ||
    Number(value) * 1000 ||
    Date.parse(value) - Date.now() ||
    delayIn(text);
  return wait > 0 ? Math.min(Math.ceil(wait), LONGEST_RETRY_AFTER) : undefined;
}

export function complaintOf(error: unknown): Complaint {
  const labels: unknown[] = [];
  const words = wordsIn(error, labels);
  const codes = labels.filter((label) => typeof label === "string").join(" ");
  const message = (words ?? (codes || "no reason was given")).replace(/\s+/g, " ");
  const { responseBody = "", responseHeaders = {} } = APICallError.isInstance(error) ? error : {};
  return {
    status: labels.map(Number).find((status) => status >= 300 && status < 600) ?? 0,
    message,
    codes,
    retryAfter: retryAfterIn(`${message} ${responseBody}`, responseHeaders),
    location: responseHeaders.location,
  };
}
