import { createAnthropic } from "@ai-sdk/anthropic";
import type { ModelConfig } from "../../config.js";
import { claudeClient } from "./claude.js";
import { type Client, settingsOf } from "./client.js";

export const connect = (config: ModelConfig): Client =>
  claudeClient(createAnthropic(settingsOf(config, "https://api.anthropic.com/v1"))(config.model), config);
