import { retry } from "es-toolkit/function";
import type { Logger } from "pino";
import type { Blobs } from "../ports.js";
import { resultText } from "../rules/agent/wording.js";
import type { CallOutcome } from "../rules/state.js";
import { stringifyJson } from "../workflow/json-text.js";

/** What a `call` task may keep in the log as its output, in characters. */
export const MAX_OUTPUT = 1_000_000;
const MAX_ERROR = 8000;
const PREVIEW = 2000;

/** With the ten seconds that each try may wait for a primary, this outlasts an election. */
const RETRIES = { retries: 6, delay: (failures: number): number => 100 * 2 ** failures };

/** Moves a result that is longer than `limit` to the file store, leaving its beginning in its place. */
export async function withinLimit(
  blobs: Blobs,
  run: string,
  outcome: CallOutcome,
  limit: number,
  log: Logger,
): Promise<CallOutcome> {
  if (outcome.kind === "error" && outcome.text.length > MAX_ERROR)
    return { ...outcome, text: `${outcome.text.slice(0, MAX_ERROR)}…` };
  if (outcome.kind !== "result") return outcome;
  const text = resultText(outcome);
  const output = outcome.text === undefined ? text : stringifyJson(outcome.output);
  if (text.length <= limit && output.length <= MAX_OUTPUT) return outcome;
  const whole = Buffer.from(text.length > limit ? text : output);
  // No output at all, so that an expression over it fails rather than reads a part for the whole.
  const start = { kind: "result", output: {}, text: `${text.slice(0, Math.min(PREVIEW, limit))}…` } as const;
  try {
    return { ...start, overflow: await retry(() => blobs.put(run, whole, "text/plain"), RETRIES) };
  } catch (error) {
    // That the call succeeded is known, and must not be lost with the bulk of its result.
    log.error({ err: error, run }, "Could not store a large result");
    return { ...start, isCut: true };
  }
}
