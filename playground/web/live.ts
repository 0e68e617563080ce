import type { ServerResponse } from "node:http";
import { keyOf, type Message, type User } from "../model.js";
import type { Simulator } from "../simulator.js";
import type { Scene, Update } from "./protocol.js";

const BATCH_MS = 40;

/** Sends a person's view as server-sent events: all of it at first, then the messages that changed. */
export function streamUpdates(slack: Simulator, me: User, response: ServerResponse): void {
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
    response.write(`data: ${JSON.stringify(update)}\n\n`);
  };
  const schedule = (): void => void (timer ??= setTimeout(send, BATCH_MS));
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" });
  response.write("retry: 1000\n\n");
  slack.workspace.directChannel(me.id);
  slack.workspace.on("change", schedule);
  response.on("close", () => {
    clearTimeout(timer);
    slack.workspace.off("change", schedule);
  });
  send();
}

/** A change replaces a message's fields and never reaches into them, so a shallow look is enough. */
function differs(message: Message, before?: Message): boolean {
  return !before || Object.entries(message).some(([field, value]) => Reflect.get(before, field) !== value);
}

function sceneOf({ workspace, settings, violations }: Simulator, me: User): Scene {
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
    unread,
    waiting,
    home: workspace.homes.get(me.id),
    modals: workspace.modalsOf(me.id),
    violations: violations.slice(-20),
  };
}
