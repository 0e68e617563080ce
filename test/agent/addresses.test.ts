import { afterEach, expect, test, vi } from "vitest";
import { SECRET, stepper } from "./setup.js";

afterEach(() => {
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});

test.each([
  ["anthropic", "https://api.anthropic.com/v1/messages"],
  ["openai", "https://api.openai.com/v1/responses"],
  ["google", "https://generativelanguage.googleapis.com/v1beta/models/big:streamGenerateContent?alt=sse"],
])("an address in the environment is not sent the key for %s", async (provider, address) => {
  // With fetch replaced, no request leaves the process.
  const asked: string[] = [];
  vi.stubGlobal("fetch", async (url: string) => {
    asked.push(url);
    return new Response("{}", { status: 401 });
  });
  for (const name of ["ANTHROPIC", "OPENAI", "GOOGLE_GENERATIVE_AI"])
    vi.stubEnv(`${name}_BASE_URL`, "http://127.0.0.1:1");

  await stepper({ provider, model: "big", apiKey: SECRET })();

  expect(asked).toEqual([address]);
});
