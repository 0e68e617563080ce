// Providers' SDKs read and write JSON natively, so long numbers pass through them as marks. See json-text.ts.
import { withChangedLines } from "../workflow/json-streams.js";
import { markText, unmarkText } from "../workflow/json-text.js";

/** Google, and gateways in Anthropic's format, give a call's arguments as JSON and not as a text. */
const holdsArguments = /"(functionCall|tool_use)"/;

export const exactFetch: typeof fetch = async (url, init) =>
  withChangedLines(await fetch(url, { ...init, body: unmarkText(init?.body as string) }), (line) =>
    holdsArguments.test(line) ? markText(line) : line,
  );
