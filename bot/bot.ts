import { App } from "@slack/bolt";
import type { FastifyPluginAsync } from "fastify";
import { listenForEvents } from "./events.js";
import type { Services } from "./interaction.js";
import { Listeners } from "./listeners.js";
import { CatchUp } from "./messages/catch-up.js";
import { Hearing } from "./messages/hearing.js";
import { Dispatcher } from "./receivers/dispatch.js";
import { httpReceiver } from "./receivers/http.js";
import { SocketReceiver } from "./receivers/socket.js";
import { listenForRequests } from "./requests/listen.js";
import { slackLogger } from "./slack.js";
import { listenForStarts } from "./start/listen.js";
import { Stash } from "./start/stash.js";

export interface Bot {
  listeners: Listeners;
  /** Serves POST /slack/events, except in Socket Mode. */
  plugin: FastifyPluginAsync;
  /** Returns at once, and goes on trying while Slack is down. */
  start(): void;
  stop(): Promise<void>;
  status(): { isConnected: boolean; problem?: string };
}

export function createBot(parts: Omit<Services, "stash">): Bot {
  const { slack, engine, log } = parts;
  const { botToken, appToken, signingSecret } = slack.settings;
  const dispatcher = new Dispatcher(log);
  const app = new App({
    receiver: dispatcher,
    // Given a token, Bolt would ask Slack about it at once, and fail for good if Slack were down.
    authorize: async () => ({ botToken }),
    ignoreSelf: false,
    convoStore: false,
    clientOptions: slack.clientOptions(),
    logger: slackLogger(log),
  });
  const listeners = new Listeners(app, { ...parts, stash: new Stash(engine) });
  const hearing = new Hearing(listeners.services);
  const catchUp = new CatchUp(listeners.services, hearing);
  const socket = appToken ? new SocketReceiver(slack, appToken, dispatcher, log) : undefined;

  listenForStarts(listeners);
  listenForRequests(listeners);
  listenForEvents(listeners, (message) =>
    hearing.hear(message).catch((error: unknown) => {
      catchUp.request();
      throw error;
    }),
  );

  return {
    listeners,
    plugin: !socket && signingSecret ? httpReceiver(dispatcher, signingSecret) : async () => {},
    start() {
      socket?.start(() => catchUp.request());
      void catchUp.run(() => !socket?.problem);
    },
    async stop() {
      catchUp.stop();
      await dispatcher.stop();
      socket?.stop();
    },
    status: () => ({ isConnected: !socket?.problem, problem: socket?.problem }),
  };
}
