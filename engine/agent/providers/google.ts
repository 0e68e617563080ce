import { createGoogleGenerativeAI } from "@ai-sdk/google";
import type { ModelConfig } from "../../config.js";
import { type Client, settingsOf } from "./client.js";
import { geminiClient } from "./gemini.js";

export function connect(config: ModelConfig): Client {
  const settings = settingsOf(config, "https://generativelanguage.googleapis.com/v1beta");
  return geminiClient(
    (fetch) => createGoogleGenerativeAI({ ...settings, fetch })(config.model),
    config,
    settings.fetch,
  );
}
