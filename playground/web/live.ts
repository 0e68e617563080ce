import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { keyOf, type Message, type User } from "../model.js";
import type { Simulator } from "../simulator.js";
import type { Scene, Update } from "./protocol.js";

const BATCH_MS = 40;

/** Each open page has a WebSocket. Server-sent events would use up a browser's six connections in six tabs. */
export class Pages {
  readonly #server = new WebSocketServer({ noServer: true });

  constructor(private readonly slack: Simulator) {}

  /** False if the request is not a page's. */
  accept(request: IncomingMessage, connection: Duplex, head: Buffer): boolean {
    const [, name = ""] = /^\/people\/([^/]+)\/live$/.exec(request.url ?? "") ?? [];
    const { workspace } = this.slack;
    if (!name) return false;
    // A tab may remember someone from another playground on the same port.
    const me = workspace.findUser(name) ?? workspace.user("initiator");
    this.#server.handleUpgrade(request, connection, head, (socket) => sendUpdates(this.slack, me, socket));
    return true;
  }

  close(): void {
    for (const socket of this.#server.clients) socket.terminate();
  }
}

/** Sends a person's view: all of it at first, then the messages that changed. */
function sendUpdates(slack: Simulator, me: User, socket: WebSocket): void {
  let sent: Map<string, Message> | undefined;
  let timer: NodeJS.Timeout | undefined;
  const send = (): void => {
    timer = undefined;
    const messages = slack.workspace.readableBy(me);
    const now = new Map(messages.map((message) => [keyOf(message), { ...message }]));
    const update: Update = {
      isFirst: !sent,
      scene: sceneOf(slack, me),
      changed: messages.filter((message) => differs(message, sent?.get(keyOf(message)))),
      removed: [...(sent?.keys() ?? [])].filter((key) => !now.has(key)),
    };
    sent = now;
    socket.send(JSON.stringify(update));
  };
  const schedule = (): void => void (timer ??= setTimeout(send, BATCH_MS));
  slack.workspace.directChannel(me.id);
  slack.workspace.on("change", schedule);
  socket.on("error", () => socket.terminate());
  socket.on("close", () => {
    clearTimeout(timer);
    slack.workspace.off("change", schedule);
  });
  send();
}

/** A change replaces a message's fields and never reaches into them, so a shallow look is enough. */
function differs(message: Message, before?: Message): boolean {
  return !before || Object.entries(message).some(([field, value]) => Reflect.get(before, field) !== value);
}

function sceneOf({ workspace, settings, violations, app }: Simulator, me: User): Scene {
  const unread: Scene["unread"] = {};
  const waiting: Scene["waiting"] = {};
  for (const message of workspace.history()) {
    const { id, user: peer, members } = workspace.channel(message.channel);
    if (members.includes(me.id) && workspace.isUnread(me.id, message)) unread[id] = (unread[id] ?? 0) + 1;
    if (peer && workspace.isUnread(peer, message)) waiting[peer] = (waiting[peer] ?? 0) + 1;
  }
  return {
    me,
    users: workspace.users,
    groups: workspace.groups,
    channels: [...workspace.channels.values()].filter((channel) => workspace.canRead(me, channel)),
    commands: settings.commands,
    shortcuts: settings.shortcuts ?? [],
    isAppUp: app.isConnected,
    unread,
    waiting,
    home: workspace.homes.get(me.id),
    modals: workspace.modalsOf(me.id),
    violations: violations.slice(-20),
  };
}
