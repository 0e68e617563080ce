// What the page and the server say to each other.
import type {
  Channel,
  Entries,
  Group,
  Message,
  Shortcut,
  SlackFile,
  SlashCommand,
  User,
  View,
} from "../model.js";

/** The workspace as one person sees it, apart from messages. */
export interface Scene {
  me: User;
  users: User[];
  groups: Group[];
  channels: Channel[];
  commands: SlashCommand[];
  shortcuts: Shortcut[];
  isAppUp: boolean;
  /** By channel, for this person. */
  unread: Record<string, number>;
  /** Unread direct messages, by person. */
  waiting: Record<string, number>;
  home?: View;
  modals: View[];
  violations: string[];
}

export interface Update {
  /** The first update of a connection replaces whatever the page had. */
  isFirst: boolean;
  scene: Scene;
  changed: Message[];
  removed: string[];
}

/** `surface` is a view's id or a message's key. */
export interface ControlRef {
  surface: string;
  block: string;
  action: string;
  entries: Entries;
}

export type Act =
  | { type: "command"; channel: string; text: string }
  | {
      type: "post";
      channel: string;
      text: string;
      thread_ts?: string;
      files: SlackFile[];
      table?: string[][];
      /** A message's key. */
      forward?: string;
    }
  | { type: "alert"; channel: string; text: string; thread_ts?: string }
  | ({ type: "act" } & ControlRef)
  | { type: "submit"; surface: string; entries: Entries }
  | { type: "close"; surface: string; all: boolean }
  | { type: "shortcut"; surface: string; callback_id: string }
  | { type: "open"; tab: "home" | "messages" }
  | { type: "read"; channel: string }
  | { type: "invite"; channel: string; user: string }
  | { type: "group"; handle: string; users: string[] };
