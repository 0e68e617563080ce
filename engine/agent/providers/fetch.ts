// The last stretch of every request to a model.
import { createRedactor } from "../../secrets.js";
import { withChangedLines } from "../../workflow/json-streams.js";
import { markText, unmarkText } from "../../workflow/json-text.js";

/** Google, and gateways in Anthropic's format, give a call's arguments as JSON and not as a text. */
const holdsArguments = /"(functionCall|tool_use)"/;

/** Providers' SDKs read and write JSON natively, so long numbers pass through them as marks. See json-text.ts. */
export const exactFetch: typeof fetch = async (url, init) => {
  // A redirect that was followed would take a key in `x-api-key` along to any other host.
  const response = await fetch(url, { ...init, body: unmarkText(init?.body as string), redirect: "manual" });
  // Bedrock's stream is binary, and has arguments only as text.
  if (response.headers.get("content-type")?.includes("amazon.eventstream")) return response;
  return withChangedLines(response, (line) => (holdsArguments.test(line) ? markText(line) : line));
};

/** For tokens that a cloud hands out as we go. The config does not know them, and a refusal may quote them. */
export const tokenHidingFetch: typeof fetch = async (url, init) => {
  const response = await exactFetch(url, init);
  if (response.ok) return response;
  const headers = new Headers(init?.headers);
  const tokens = ["authorization", "x-amz-security-token"].map((name) => ({
    value: headers.get(name) ?? "",
    source: "config.models",
  }));
  return new Response(createRedactor(tokens).text(await response.text()), response);
};
