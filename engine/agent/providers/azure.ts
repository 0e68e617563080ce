import { createAzure } from "@ai-sdk/azure";
import type { ModelConfig } from "../../config.js";
import { type Client, settingsOf } from "./client.js";
import { responsesClient } from "./responses.js";

export function connect(config: ModelConfig): Client {
  const settings = settingsOf(config);
  // Azure's portal shows a resource's address without the path of its API.
  const { pathname, origin } = new URL(settings.baseURL);
  const baseURL = pathname === "/" ? `${origin}/openai/v1` : settings.baseURL;
  return responsesClient(createAzure({ ...settings, baseURL })(config.model), config);
}
