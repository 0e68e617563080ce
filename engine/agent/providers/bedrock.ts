import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createBedrockAnthropic } from "@ai-sdk/amazon-bedrock/anthropic";
import { AwsV4Signer } from "aws4fetch";
import type { ModelConfig } from "../../config.js";
import { unmarkText } from "../../workflow/json-text.js";
import { claudeClient } from "./claude.js";
import { type Client, clientOf, CredentialsError, isClaude, optionsOf, settingsOf } from "./client.js";
import { tokenHidingFetch } from "./fetch.js";

type Keys = { accessKeyId: string; secretAccessKey: string; sessionToken?: string };

async function keysOf(config: ModelConfig): Promise<() => Promise<Keys>> {
  const { accessKeyId = "", secretAccessKey = "", sessionToken, region } = config;
  if (!config.defaultCredentials) return async () => ({ accessKeyId, secretAccessKey, sessionToken });
  return (await import("@aws-sdk/credential-provider-node")).defaultProvider({ clientConfig: { region } });
}

/** The SDK could sign too, but it would sign the body with the marks of long numbers still in it. */
async function signingFetch(config: ModelConfig): Promise<typeof fetch> {
  const currentKeys = await keysOf(config);
  return async (url, init) => {
    const keys = await currentKeys().catch((error: Error) => {
      throw new CredentialsError(error.message);
    });
    const body = unmarkText(init?.body as string);
    const request = { url: url as string, method: "POST", headers: init?.headers, body };
    const { headers } = await new AwsV4Signer({
      ...request,
      ...keys,
      service: "bedrock",
      region: config.region,
    }).sign();
    return tokenHidingFetch(url, { ...init, body, headers });
  };
}

export async function connect(config: ModelConfig): Promise<Client> {
  const settings = {
    ...settingsOf(config, `https://bedrock-runtime.${config.region}.amazonaws.com`),
    // Any key keeps the SDK from signing. The signature then takes its place.
    ...(!config.apiKey && { apiKey: "unsigned", fetch: await signingFetch(config) }),
  };
  // Only Anthropic's own format has Claude's notes and cache marks. Other models speak Converse.
  return isClaude(config)
    ? claudeClient(createBedrockAnthropic(settings)(config.model), config)
    : clientOf(createAmazonBedrock(settings)(config.model), "bedrock", optionsOf(config));
}
