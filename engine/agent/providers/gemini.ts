// Gemini's format, which Google and Vertex serve.
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../../config.js";
import { parseJson, stringifyJson } from "../../workflow/json-text.js";
import { type Client, clientOf, optionsOf } from "./client.js";

/**
 * The SDK turns tools' schemas into Google's older dialect, which has no bounds or free-form objects, and
 * throws on a `$ref` that many MCP servers write. Google also takes JSON Schema, so tools are added past the SDK.
 */
export function geminiClient(
  modelWith: (send: typeof fetch) => LanguageModelV3,
  config: ModelConfig,
  send: typeof fetch,
): Client {
  return ({ tools = [], ...call }) => {
    const functionDeclarations = tools
      .filter((tool) => tool.type === "function")
      .map(({ name, description, inputSchema }) => ({
        name,
        description,
        parametersJsonSchema: inputSchema,
      }));
    const withTools: typeof fetch = (url, init) => {
      const body = { ...(parseJson(init?.body as string) as object), tools: [{ functionDeclarations }] };
      return send(url, { ...init, body: stringifyJson(body) });
    };
    return clientOf(modelWith(tools.length > 0 ? withTools : send), config.provider, optionsOf(config))(call);
  };
}
