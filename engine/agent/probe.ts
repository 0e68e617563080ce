import type { ModelConfig } from "../config.js";
import { createRedactor, type Secret } from "../secrets.js";
import { loadModel } from "./models.js";
import { userSays } from "./prompt.js";
import { send } from "./request.js";
import { Meter } from "./usage.js";

const PROBE_TIMEOUT = 30_000;

/** The fewest that OpenAI accepts. */
const PROBE_TOKENS = 16;

/** Makes one tiny request, and says what is wrong and how to fix it, if anything is. */
export async function probeModel(
  name: string,
  config: ModelConfig,
  secrets: Secret[],
): Promise<string | undefined> {
  const line = {
    model: await loadModel(name, config),
    meter: new Meter(),
    redactor: createRedactor(secrets),
    signal: new AbortController().signal,
    stallTimeout: PROBE_TIMEOUT,
  };
  const response = await send(line, {
    prompt: [userSays("Say OK.")],
    maxOutputTokens: PROBE_TOKENS,
    tokens: 0,
  });
  return response.kind === "error" ? response.message : undefined;
}
