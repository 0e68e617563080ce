import { type Logger as SlackLogger, LogLevel, WebClient, type WebClientOptions } from "@slack/web-api";
import type { Logger } from "pino";

export interface SlackSettings {
  botToken: string;
  /** Set for Socket Mode. */
  appToken?: string;
  /** Set for HTTP. */
  signingSecret?: string;
  /** Unset: the real Slack. */
  apiUrl?: string;
}

export interface Identity {
  userId: string;
  botId: string;
  teamId: string;
  /** The workspace's address, ending in a slash. */
  url: string;
}

export interface Slack {
  settings: SlackSettings;
  /** Never retries or queues on a rate limit: a repeated post would be a second message. */
  client: WebClient;
  /** For what a person is waiting on, so that it never queues behind delivery. */
  prompt: WebClient;
  clientOptions(): WebClientOptions;
  /** Asked on first use and then kept. It rejects while Slack is down, and the next call asks again. */
  identity(): Promise<Identity>;
}

export function createSlack(settings: SlackSettings, logger: Logger): Slack {
  const clientOptions = (): WebClientOptions => ({
    slackApiUrl: settings.apiUrl,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    allowAbsoluteUrls: false,
    timeout: 15_000,
    logger: slackLogger(logger),
  });
  const client = new WebClient(settings.botToken, clientOptions());
  const prompt = new WebClient(settings.botToken, { ...clientOptions(), timeout: 8000 });
  let known: Promise<Identity> | undefined;
  const identity = (): Promise<Identity> =>
    (known ??= askIdentity(prompt).catch((error: unknown) => {
      known = undefined;
      throw error;
    }));
  return { settings, client, prompt, clientOptions, identity };
}

async function askIdentity(client: WebClient): Promise<Identity> {
  const { user_id, bot_id, team_id, url, is_enterprise_install } = await client.auth.test();
  if (!user_id || !bot_id || !team_id || !url) {
    throw new Error(
      'SLACK_BOT_TOKEN is not a bot token. Use the "Bot User OAuth Token", which begins with xoxb-.',
    );
  }
  if (is_enterprise_install) {
    throw new Error(
      "SLACK_BOT_TOKEN is for a whole organisation. Install the app in one workspace, and use the token from there.",
    );
  }
  return { userId: user_id, botId: bot_id, teamId: team_id, url };
}

/** Slack's libraries log whole payloads at debug level, and warn of faults that they also throw. */
export function slackLogger(logger: Logger): SlackLogger {
  const quiet = (): void => {};
  const note = (...parts: unknown[]): void => logger.debug(parts.join(" "));
  return {
    debug: quiet,
    info: note,
    warn: note,
    error: note,
    getLevel: () => LogLevel.INFO,
    setLevel: quiet,
    setName: quiet,
  };
}
