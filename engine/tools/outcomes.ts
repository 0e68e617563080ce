// What holds for a call's outcome whichever kind of server took it.
import type { CallOutcome } from "../rules/state.js";

export const MAX_RESULT_BYTES = 8 * 2 ** 20;

/** A larger delay makes a timer fire at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/** The request was turned away at the door. A 408 or a 5xx may come from a proxy that had passed it on. */
export const REFUSALS: ReadonlySet<number> = new Set([401, 403, 405, 406, 413, 415, 429]);

/** No connection came about, so no byte of the request left. */
export const neverConnected = ({ code, syscall, message }: NodeJS.ErrnoException): boolean =>
  syscall === "connect" ||
  /^Proxy (response .* Tunneling|Authentication Required)/.test(message) ||
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UND_ERR_PRX.*)$|CERT|UNABLE_TO_VERIFY/.test(
    String(code),
  );

/** What stands in a result's text for bytes that become a file of the run. */
export const mediaMark = (mimeType: string): string => `[${mimeType} file]`;

export const unknownOutcome = (tool: string, cause: string): CallOutcome => ({
  kind: "unknown",
  text: `${tool} was sent, but its outcome is not known: ${cause}.`,
});

export const noAnswerWithin = (timeout: number): string =>
  `no answer came within ${Math.ceil(timeout / 100) / 10} s`;

/** An error may be retried, so a write that did run goes to a person instead. */
export const tooLarge = (tool: string, isRead: boolean): CallOutcome => ({
  kind: isRead ? "error" : "unknown",
  text:
    `${tool} ran, but its result is larger than the limit of ${MAX_RESULT_BYTES / 2 ** 20} MB ` +
    "and was dropped. Ask it for less at a time.",
});
