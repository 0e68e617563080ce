import type { KnownBlock } from "@slack/types";
import { inline } from "../text.js";
import type { Names } from "./fields.js";

/** The order in which Slack's rate limits are spent. `copy` is the closing of a direct message. */
export const priorities = [
  "request",
  "notice",
  "result",
  "closing",
  "copy",
  "progress",
  "streaming",
] as const;
export type Priority = (typeof priorities)[number];

/** One Slack message as it should be now. */
export interface Message {
  /** Unique in its run, and the same whenever the message is drawn again. */
  key: string;
  place:
    | { kind: "root"; session: string }
    | { kind: "reply"; session: string; task?: string }
    | { kind: "direct"; user: string; request?: string };
  priority: Priority;
  /** What a notification shows. */
  text: string;
  blocks: KnownBlock[];
  /** Goes on top if the message before it in the thread belongs to another task. */
  heading?: KnownBlock;
  /** It will never change, so it may share a post with its neighbours. */
  isFinal?: boolean;
  /** Worth an edit, and no longer worth a post. */
  isObsolete?: boolean;
  /** It has served its purpose, and is taken out of Slack if it is there. */
  isWithdrawn?: boolean;
  /** The Markdown of its last block, while the model is still adding to it. */
  stream?: string;
  /** Whom to address that stream to. Without a recipient the message grows by edits, which everyone sees. */
  recipient?: string;
  /** In place of blocks: the name of a file of the run. */
  file?: string;
  /** The contents of `file`, if it is made for the thread and the run has no such file. */
  fileText?: () => string;
}

/** What only Slack knows: the addresses of what has been posted so far, and what people are called. */
export interface Links {
  thread(session: string): string | undefined;
  task(id: string): string | undefined;
  names?: Names;
  /** When a request's card was posted, or else the present time. */
  postingTime?(request: string): number;
  /** The threads of the runs that are ahead in a lock's queue, by their ids. */
  ahead?: Map<string, string | undefined>;
}

export const notification = (text: string): string => inline(text, 200);
