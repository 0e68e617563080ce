import { retry } from "es-toolkit/function";
import type { Logger } from "pino";
import { contextTokensOf } from "../agent/catalog.js";
import { backoff } from "../async/backoff.js";
import { type Config, environmentNamed } from "../config.js";
import type { Blobs } from "../ports.js";
import { resultText } from "../rules/agents/wording.js";
import type { Blob, CallOutcome } from "../rules/state.js";
import { stringifyJson } from "../workflow/json-text.js";

/** What a `call` task may keep in the log as its output, in characters. */
export const MAX_OUTPUT = 1_000_000;
const MAX_RESULT_FOR_MODEL = 50_000;
const MAX_ERROR = 8000;
const PREVIEW = 2000;

/** With the ten seconds that each try may wait for a primary, this outlasts an election. */
const RETRIES = { retries: 6, delay: (failures: number): number => backoff(failures, 100, Infinity) };

/** The most that one result may take of a model's context: about a quarter, at four characters a token. */
export function resultLimitOf(config: Config, environment: string): number {
  const { models = {} } = environmentNamed(config, environment) ?? {};
  return Math.min(MAX_RESULT_FOR_MODEL, ...Object.values(models).map(contextTokensOf));
}

/** Moves a result that is longer than `limit` to the file store, leaving its beginning in its place. */
export async function withinLimit(
  blobs: Blobs,
  run: string,
  outcome: CallOutcome,
  limit: number,
  logger: Logger,
): Promise<CallOutcome> {
  const store = async (whole: string): Promise<{ overflow: Blob } | { isCut: true }> => {
    try {
      return { overflow: await retry(() => blobs.put(run, Buffer.from(whole), "text/plain"), RETRIES) };
    } catch (error) {
      // How the call ended is known, and must not be lost with the bulk of its result.
      logger.error({ err: error, run }, "Could not store a large result");
      return { isCut: true };
    }
  };
  if (outcome.kind === "error" && outcome.text.length > MAX_ERROR)
    return { ...outcome, text: `${outcome.text.slice(0, MAX_ERROR)}…`, ...(await store(outcome.text)) };
  if (outcome.kind !== "result") return outcome;
  const text = resultText(outcome);
  const output = outcome.text === undefined ? text : stringifyJson(outcome.output);
  if (text.length <= limit && output.length <= MAX_OUTPUT) return outcome;
  const whole = text.length > limit ? text : output;
  // No output at all, so that an expression over it fails rather than reads a part for the whole.
  const start = { kind: "result", output: {}, text: `${text.slice(0, Math.min(PREVIEW, limit))}…` } as const;
  return { ...outcome, ...start, ...(await store(whole)) };
}
