import { App } from "@slack/bolt";
import type { FastifyPluginAsync } from "fastify";
import type { Connection } from "mongoose";
import type { Deliveries } from "../engine/triggers/deliveries.js";
import { listenForEvents } from "./events.js";
import { Listeners } from "./listeners.js";
import { CatchUp, readMarksIn } from "./messages/catch-up.js";
import { MessageIntake } from "./messages/intake.js";
import { History } from "./messages/history.js";
import { Dispatcher } from "./receivers/dispatch.js";
import { httpReceiver } from "./receivers/http.js";
import { SocketReceiver } from "./receivers/socket.js";
import { listenForRequests } from "./requests/listen.js";
import type { Services } from "./services.js";
import { slackLogger } from "./slack.js";
import { listenForStarts } from "./start/listen.js";
import { Prefills } from "./start/prefills.js";

export interface Bot {
  listeners: Listeners;
  /** Serves POST /slack/events, except in Socket Mode. */
  plugin: FastifyPluginAsync;
  /** Returns at once, and goes on trying while Slack is down. */
  start(): void;
  stop(): Promise<void>;
  status(): { isConnected: boolean; problem?: string };
}

export function createBot(
  parts: Omit<Services, "prefills">,
  deliveries: Deliveries,
  connection: Connection,
): Bot {
  const { slack, engine, logger } = parts;
  const { botToken, appToken, signingSecret } = slack.settings;
  const dispatcher = new Dispatcher(logger);
  const app = new App({
    receiver: dispatcher,
    // Given a token, Bolt would ask Slack about it at once, and fail for good if Slack were down.
    authorize: async () => ({ botToken }),
    ignoreSelf: false,
    convoStore: false,
    clientOptions: slack.clientOptions(),
    logger: slackLogger(logger),
  });
  const services = { ...parts, prefills: new Prefills(connection, engine.config.secrets) };
  const listeners = new Listeners(app, services);
  const intake = new MessageIntake(services, deliveries, connection);
  const { runs, conversations } = new History(services, intake);
  const marks = readMarksIn(connection);
  // Side by side, since Slack limits the two kinds of reading apart.
  const catchUps = [new CatchUp(runs, marks, logger), new CatchUp(conversations, marks, logger)];
  const fallBehind = (): void => catchUps.forEach((catchUp) => catchUp.request());
  const socket = appToken ? new SocketReceiver(slack, appToken, dispatcher, logger) : undefined;

  listenForStarts(listeners);
  listenForRequests(listeners);
  listenForEvents(listeners, (message) =>
    intake.take(message).catch((error: unknown) => {
      fallBehind();
      throw error;
    }),
  );

  return {
    listeners,
    plugin: !socket && signingSecret ? httpReceiver(dispatcher, signingSecret) : async () => {},
    start() {
      socket?.start(fallBehind);
      for (const catchUp of catchUps) void catchUp.run(() => !socket?.problem);
    },
    async stop() {
      for (const catchUp of catchUps) catchUp.stop();
      await dispatcher.stop();
      socket?.stop();
    },
    status: () => ({ isConnected: !socket?.problem, problem: socket?.problem }),
  };
}
