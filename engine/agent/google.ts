import { createGoogleGenerativeAI, type GoogleGenerativeAIProviderSettings } from "@ai-sdk/google";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import { exactFetch } from "./long-numbers.js";

/**
 * The SDK turns tools' schemas into Google's older dialect, which has no bounds or free-form objects, and
 * throws on a `$ref` that many MCP servers write. Google also takes JSON Schema, so tools are added past the SDK.
 */
export function googleClient(
  settings: GoogleGenerativeAIProviderSettings,
  model: string,
): Pick<LanguageModelV3, "doStream"> {
  return {
    doStream({ tools = [], ...options }) {
      const functionDeclarations = tools
        .filter((tool) => tool.type === "function")
        .map(({ name, description, inputSchema }) => ({
          name,
          description,
          parametersJsonSchema: inputSchema,
        }));
      const withTools: typeof fetch = (url, init) => {
        const body = { ...(parseJson(init?.body as string) as object), tools: [{ functionDeclarations }] };
        return exactFetch(url, { ...init, body: stringifyJson(body) });
      };
      const google = createGoogleGenerativeAI({ ...settings, ...(tools.length > 0 && { fetch: withTools }) });
      return google(model).doStream(options);
    },
  };
}
