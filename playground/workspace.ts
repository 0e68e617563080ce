import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { prevent } from "./errors.js";
import {
  APP_ID,
  BOT_USER_ID,
  type Channel,
  type Group,
  isStreaming,
  keyOf,
  type Message,
  type SlackEvent,
  type SlackFile,
  TEAM_ID,
  type User,
  type View,
} from "./model.js";
import { isFullMember, newChannel, starterWorkspace } from "./starter.js";

export const newId = (prefix: string): string => prefix + randomBytes(5).toString("hex").toUpperCase();

export interface StoredFile {
  file: SlackFile;
  bytes: Buffer;
}

/** What exists in the workspace and who can read it. Changing it does not tell the app: `Activity` does. */
export class Workspace extends EventEmitter<{ change: [] }> {
  users: User[];
  groups: Group[];
  readonly channels = new Map<string, Channel>();
  readonly messages = new Map<string, Message>();
  readonly files = new Map<string, StoredFile>();
  readonly homes = new Map<string, View>();
  readonly modals = new Map<string, View[]>();
  /** A `ts`, by person and channel. */
  readonly readUpTo = new Map<string, string>();
  #lastMicros = 0;

  constructor() {
    super();
    this.setMaxListeners(0);
    const { users, groups, channels } = starterWorkspace();
    this.users = users;
    this.groups = groups;
    for (const channel of channels) this.channels.set(channel.id, channel);
  }

  changed(): void {
    this.emit("change");
  }

  nextTs(): string {
    this.#lastMicros = Math.max(this.#lastMicros + 1, Date.now() * 1000);
    return String(this.#lastMicros).replace(/\d{6}$/, ".$&");
  }

  findUser(nameOrId: string): User | undefined {
    return this.users.find((user) => user.id === nameOrId || user.name === nameOrId.toLowerCase());
  }

  user(nameOrId: string): User {
    return this.findUser(nameOrId) ?? prevent(`Nobody here is called "${nameOrId}".`);
  }

  findChannel(nameOrId: string): Channel | undefined {
    const name = nameOrId.replace(/^#/, "");
    return this.channels.get(name) ?? [...this.channels.values()].find((channel) => channel.name === name);
  }

  channel(nameOrId: string): Channel {
    return this.findChannel(nameOrId) ?? prevent(`There is no channel "${nameOrId}".`);
  }

  addChannel(channel: Channel): Channel {
    this.channels.set(channel.id, channel);
    this.changed();
    return channel;
  }

  directChannel(user: string): Channel {
    const id = `D${user.slice(1)}`;
    return (
      this.channels.get(id) ??
      this.addChannel({ ...newChannel(id, id, [user, BOT_USER_ID], true), is_im: true, user })
    );
  }

  message(channel: string, ts: string): Message | undefined {
    return this.messages.get(keyOf({ channel, ts }));
  }

  /** Oldest first, without ephemerals. */
  history(channel?: string): Message[] {
    return [...this.messages.values()].filter(
      (message) => !message.visibleTo && (!channel || message.channel === channel),
    );
  }

  thread(channel: string, rootTs: string): Message[] {
    return this.history(channel).filter((message) => (message.thread_ts ?? message.ts) === rootTs);
  }

  canRead(user: User, channel: Channel): boolean {
    return channel.members.includes(user.id) || (!channel.is_private && isFullMember(user));
  }

  readableBy(user: User): Message[] {
    const open = new Set([...this.channels.values()].filter((c) => this.canRead(user, c)).map((c) => c.id));
    return [...this.messages.values()]
      .filter((message) => open.has(message.channel) && (message.visibleTo ?? user.id) === user.id)
      .map((message) =>
        isStreaming(message) && message.stream?.recipient !== user.id
          ? { ...message, ...message.stream?.opening }
          : message,
      );
  }

  markRead(user: string, channel: string): void {
    this.readUpTo.set(`${user}/${channel}`, this.nextTs());
    this.changed();
  }

  isUnread(user: string, message: Message): boolean {
    return message.user !== user && message.ts > (this.readUpTo.get(`${user}/${message.channel}`) ?? "");
  }

  modalsOf(user: string): View[] {
    return this.modals.get(user) ?? [];
  }

  setModals(user: string, stack: View[]): void {
    this.modals.set(user, stack);
    this.changed();
  }

  addFile(origin: string, user: string, name: string, bytes: Buffer, mimetype: string): SlackFile {
    const id = newId("F");
    const url = `${origin}/files/${id}/${encodeURIComponent(name)}`;
    const links = { url_private: url, url_private_download: url, permalink: url };
    const file: SlackFile = {
      id,
      name,
      title: name,
      mimetype,
      size: bytes.length,
      mode: "hosted",
      user,
      ...links,
    };
    this.files.set(id, { file, bytes });
    return file;
  }
}

/** A message as the Web API and events show it. Metadata's payload is given only on request. */
export function onWire(message: Message, withPayload = true): SlackEvent {
  const { channel: _channel, visibleTo: _visibleTo, stream: _stream, metadata, ...shown } = message;
  return structuredClone({
    type: "message",
    team: TEAM_ID,
    ...shown,
    ...(message.bot_id && { app_id: message.bot_profile ? "A0OTHERAPP" : APP_ID }),
    ...(metadata && { metadata: withPayload ? metadata : { event_type: metadata.event_type } }),
  });
}
