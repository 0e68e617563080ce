// The workspace's data, spelt as on Slack's wire wherever Slack has a name for it.

export interface Text {
  type: string;
  text: string;
  verbatim?: boolean;
}

export interface Option {
  text: Text;
  value: string;
  description?: Text;
  url?: string;
}

export interface Confirm {
  title: Text;
  text: Text;
  confirm: Text;
  deny: Text;
  style?: string;
}

/** Any interactive element. `blocks/schema.ts` says which type has which keys. */
export interface Control {
  type: string;
  action_id: string;
  text?: Text;
  value?: string;
  url?: string;
  style?: string;
  confirm?: Confirm;
  placeholder?: Text;
  options?: Option[];
  option_groups?: { label: Text; options: Option[] }[];
  multiline?: boolean;
  min_length?: number;
  max_length?: number;
  min_value?: string;
  max_value?: string;
  is_decimal_allowed?: boolean;
  max_selected_items?: number;
  max_files?: number;
  [initial: `initial_${string}`]: unknown;
}

export interface Block {
  type: string;
  block_id?: string;
  text?: Text | string;
  label?: Text;
  hint?: Text;
  fields?: Text[];
  optional?: boolean;
  dispatch_action?: boolean;
  element?: Control;
  accessory?: Control;
  elements?: Control[];
  slack_file?: { id?: string };
  [other: string]: unknown;
}

/** What a person has entered, by block id and action id. */
export type Entries = Record<string, Record<string, unknown>>;

export interface View {
  id: string;
  type: "modal" | "home";
  hash: string;
  blocks: Block[];
  title?: Text;
  submit?: Text;
  close?: Text;
  callback_id?: string;
  private_metadata?: string;
  external_id?: string;
  clear_on_close?: boolean;
  root_view_id?: string;
  previous_view_id?: string | null;
}

export interface User {
  id: string;
  name: string;
  real_name: string;
  team_id: string;
  tz: string;
  deleted: boolean;
  is_bot: boolean;
  is_restricted: boolean;
  is_ultra_restricted: boolean;
  enterprise_user?: { enterprise_id: string; teams: string[] };
  profile: { email?: string; display_name: string; real_name: string; title: string; api_app_id?: string };
}

export interface Group {
  id: string;
  handle: string;
  name: string;
  users: string[];
}

export interface Channel {
  id: string;
  name: string;
  is_private: boolean;
  is_archived: boolean;
  is_im: boolean;
  is_ext_shared?: boolean;
  creator?: string;
  /** The person in a direct conversation with the bot. */
  user?: string;
  members: string[];
}

export interface SlackFile {
  id: string;
  name: string;
  title: string;
  mimetype: string;
  size: number;
  mode: "hosted";
  user: string;
  url_private: string;
  url_private_download: string;
  permalink: string;
}

export interface Metadata {
  event_type: string;
  event_payload: Record<string, unknown>;
}

/** One of a message's `attachments`: a forward, a pasted table, or an app's older layout. */
export interface Attached {
  is_share?: boolean;
  author_name?: string;
  title?: string;
  text?: string;
  fallback?: string;
  fields?: { title: string; value: string }[];
  blocks?: Block[];
  message_blocks?: { message: { blocks: Block[] } }[];
  attachments?: Attached[];
  files?: SlackFile[];
}

export interface Message {
  channel: string;
  ts: string;
  thread_ts?: string;
  user: string;
  bot_id?: string;
  /** Only on the posts of another app. */
  bot_profile?: { name: string };
  subtype?: string;
  text: string;
  blocks?: Block[];
  attachments?: Attached[];
  metadata?: Metadata;
  files?: SlackFile[];
  edited?: { user: string; ts: string };
  /** The one reader of an ephemeral message. */
  visibleTo?: string;
  stream?: {
    closesAt: number;
    mode: "chunks" | "text";
    /** The one reader who sees it grow. The others see its `opening` until it ends. */
    recipient?: string;
    opening: Pick<Message, "text" | "blocks">;
  };
}

export interface SlashCommand {
  command: string;
  description?: string;
  usage_hint?: string;
}

export interface Shortcut {
  name: string;
  callback_id: string;
}

export interface Timing {
  ackMs: number;
  triggerMs: number;
  streamMs: number;
  processFileMs: number;
  responseUrlMs: number;
  retryMs: number[];
}

export interface SlackEvent {
  type: string;
  [field: string]: unknown;
}

export const TEAM_ID = "T0PLAYGROUND";
export const APP_ID = "A0THREADRUN";
export const BOT_ID = "B0THREADRUN";
export const BOT_USER_ID = "U0THREADRUN";

export const isStreaming = (message: Message): boolean => Date.now() < (message.stream?.closesAt ?? 0);

export const keyOf = ({ channel, ts }: Pick<Message, "channel" | "ts">): string => `${channel}/${ts}`;
