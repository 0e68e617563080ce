import type { Blobs } from "../ports.js";
import { resultText } from "../rules/agent/wording.js";
import type { CallOutcome } from "../rules/state.js";

/** What a `call` task may keep in the log as its output, in characters. */
export const MAX_OUTPUT = 1_000_000;
const MAX_ERROR = 8000;
const PREVIEW = 2000;

/** Moves a result that is longer than `limit` to the file store, leaving its beginning in its place. */
export async function withinLimit(
  blobs: Blobs,
  run: string,
  outcome: CallOutcome,
  limit: number,
): Promise<CallOutcome> {
  if (outcome.kind === "error" && outcome.text.length > MAX_ERROR)
    return { kind: "error", text: `${outcome.text.slice(0, MAX_ERROR)}…` };
  if (outcome.kind !== "result") return outcome;
  const text = resultText(outcome);
  const output = outcome.text === undefined ? text : JSON.stringify(outcome.output);
  if (text.length <= limit && output.length <= MAX_OUTPUT) return outcome;
  const overflow = await blobs.put(run, Buffer.from(text.length > limit ? text : output), "text/plain");
  // No output at all, so that an expression over it fails rather than reads a part for the whole.
  return { kind: "result", output: {}, text: `${text.slice(0, Math.min(PREVIEW, limit))}…`, overflow };
}
