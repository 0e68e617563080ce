import type { AddressInfo } from "node:net";
import { App, LogLevel } from "@slack/bolt";
import { WebClient } from "@slack/web-api";
import { onTestFinished } from "vitest";
import { type Playground, type PlaygroundOptions, startPlayground } from "../../playground/index.js";

export const OPERATIONS = "C0OPERATIONS";

export const plain = (text: string) => ({ type: "plain_text" as const, text });
export const section = (text: string) => ({
  type: "section",
  text: { type: "mrkdwn", text, verbatim: true },
});
export const option = (text: string) => ({ text: plain(text), value: text.toLowerCase() });
export const button = (label: string, more = {}) => ({
  type: "button",
  text: plain(label),
  action_id: label,
  ...more,
});
export const actions = (...elements: object[]) => ({ type: "actions", elements });
export const input = (label: string, element: object = { type: "plain_text_input" }, more = {}) => ({
  type: "input",
  block_id: label,
  label: plain(label),
  element: { action_id: "value", ...element },
  ...more,
});
export const modal = (title: string, ...blocks: any[]) => ({
  type: "modal" as const,
  callback_id: title,
  title: plain(title),
  submit: plain("Send"),
  blocks,
});

// The client logs every refusal, and these tests cause them on purpose.
const quiet = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

const clientOptions = (slack: Playground) => ({
  slackApiUrl: slack.apiUrl,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  logger: quiet,
});

/** A playground for one test, and the official client pointed at it. */
export async function workspace(options: PlaygroundOptions = {}) {
  const slack = await startPlayground({
    rateLimits: false,
    ...options,
    timing: { ackMs: 15_000, triggerMs: 15_000, ...options.timing },
  });
  onTestFinished(() => slack.close());
  const web = new WebClient(slack.botToken, clientOptions(slack));
  const post = async (fields: object = {}) => {
    const { channel, ts } = await web.chat.postMessage({ channel: OPERATIONS, text: "Hello", ...fields });
    return slack.messages(channel).find((message) => message.ts === ts)!;
  };
  return { slack, web, post };
}

/** Connects a plain Bolt app, with Bolt's own receivers. */
export async function connect(slack: Playground, mode: "http" | "socket" = "http") {
  const transport =
    mode === "http"
      ? { signingSecret: slack.signingSecret }
      : {
          socketMode: true,
          appToken: slack.appToken,
          installerOptions: { clientOptions: clientOptions(slack) },
        };
  const app = new App({
    token: slack.botToken,
    botId: slack.botId,
    botUserId: slack.botUserId,
    logLevel: LogLevel.ERROR,
    clientOptions: clientOptions(slack),
    ...transport,
  });
  onTestFinished(async () => {
    await app.stop();
  });
  if (mode === "socket") {
    await app.start();
    return { app, url: "" };
  }
  const server = await app.start({ host: "127.0.0.1", port: 0 });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/slack/events`;
  slack.deliverTo(url);
  return { app, url };
}

export const errorOf = (call: Promise<unknown>) =>
  call.then(
    () => "no error",
    (error) => error.data?.error ?? error.code,
  );
