import { createVertex } from "@ai-sdk/google-vertex";
import { createVertexAnthropic } from "@ai-sdk/google-vertex/anthropic";
import { type AuthClient, GoogleAuth, type JWTInput } from "google-auth-library";
import type { ModelConfig } from "../../config.js";
import { parseJson } from "../../workflow/json-text.js";
import { claudeClient } from "./claude.js";
import { type Client, CredentialsError, isClaude } from "./client.js";
import { exactFetch, tokenHidingFetch } from "./fetch.js";
import { geminiClient } from "./gemini.js";

function credentialsIn(text: string): JWTInput {
  try {
    // A copy, since the library would take `null` as leave to look for the machine's own.
    return { ...(parseJson(text) as JWTInput) };
  } catch {
    // The parser's message would quote the key.
    throw new CredentialsError("credentials is not the JSON text of a Google credentials file");
  }
}

function refuse(error: Error): never {
  throw new CredentialsError(error.message);
}

export async function connect(config: ModelConfig): Promise<Client> {
  const { model, apiKey = "", baseUrl: baseURL, headers, project, region: location = "global" } = config;
  const settings = { apiKey, baseURL, headers, project, location };
  if (apiKey) return geminiClient((fetch) => createVertex({ ...settings, fetch })(model), config, exactFetch);

  const authClient: AuthClient = await new GoogleAuth({
    scopes: "https://www.googleapis.com/auth/cloud-platform",
    // Without a project, the library would ask the metadata address for one.
    projectId: project,
    credentials: config.defaultCredentials ? undefined : credentialsIn(config.credentials ?? ""),
  })
    .getClient()
    .catch(refuse);
  const signedIn = { ...settings, googleAuthOptions: { authClient } };
  const client = isClaude(config)
    ? claudeClient(createVertexAnthropic({ ...signedIn, fetch: tokenHidingFetch })(model), config)
    : geminiClient((fetch) => createVertex({ ...signedIn, fetch })(model), config, tokenHidingFetch);
  return async (call) => {
    // The token is kept for the SDK. Asking first tells a failure to sign in from one of the model.
    await authClient.getAccessToken().catch(refuse);
    return client(call);
  };
}
