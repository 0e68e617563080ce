import { createOpenAI } from "@ai-sdk/openai";
import type { ModelConfig } from "../../config.js";
import { type Client, settingsOf } from "./client.js";
import { responsesClient } from "./responses.js";

export const connect = (config: ModelConfig): Client =>
  responsesClient(createOpenAI(settingsOf(config, "https://api.openai.com/v1"))(config.model), config);
