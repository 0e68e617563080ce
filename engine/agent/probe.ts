import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import { createRedactor, type Secret } from "../secrets.js";
import { userSays } from "./prompt.js";
import { send } from "./request.js";
import { Meter } from "./usage.js";

const PROBE_TIMEOUT = 30_000;

/** Room for a reasoning model to think before it calls. */
const PROBE_TOKENS = 2000;

const tool: LanguageModelV3FunctionTool = {
  type: "function",
  name: "report",
  description: "Reports that you are ready.",
  inputSchema: { type: "object", properties: { status: { type: "string" } }, required: ["status"] },
};

/** Asks for one tool call, and says what is wrong and how to fix it, if anything is. */
export async function probeModel(
  name: string,
  model: ModelConfig,
  secrets: Secret[],
): Promise<string | undefined> {
  const context = {
    name,
    model,
    meter: new Meter(),
    redactor: createRedactor(secrets),
    signal: new AbortController().signal,
    stallTimeout: PROBE_TIMEOUT,
  };
  const response = await send(context, {
    prompt: [userSays('Call the tool report with the status "ready". Write nothing else.')],
    tools: [tool],
    maxOutputTokens: model.maxOutputTokens ?? PROBE_TOKENS,
    tokens: 0,
  });
  if (response.kind !== "reply") return response.kind === "error" ? response.message : undefined;
  if (response.parts.some(({ type }) => type === "tool")) return undefined;
  return response.finishReason === "length"
    ? `The model "${name}" reached its output limit before it called a tool. Raise maxOutputTokens under models.${name} in threadrun.yml, or choose another model.`
    : `The model "${name}" answers, but did not call the tool that it was asked to, and agents work only through tools. Choose a model that can call tools, and turn that on in its server.`;
}
