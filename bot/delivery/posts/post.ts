import { createHash } from "node:crypto";
import type { Message } from "../../../views/thread/message.js";

/** A message of ours. It is stored before it is posted: without `ts`, it may or may not be in Slack. */
export interface Post {
  /** `run/key`. */
  _id: string;
  run: string;
  key: string;
  /** Goes into the message's metadata, so that a post whose answer was lost can be found. */
  token: string;
  intendedAt: number;
  /** For a direct message, the person's id until Slack has named the conversation. */
  channel: string;
  thread?: string;
  ts?: string;
  /** Of the content that Slack shows. */
  hash?: string;
  /** The session whose thread it opens. */
  rootOf?: string;
  /** A chat did not post the first message of its thread, so it never changes or deletes it. */
  isBorrowed?: true;
  /** The session in whose thread it is, and the tasks that it speaks of. */
  session?: string;
  tasks?: string[];
  user?: string;
  request?: string;
  /** JSON of the blocks above its own: a heading, and the messages (`covers`) that share the post. */
  prefix?: string;
  covers?: string[];
  isStreaming?: boolean;
  /** From the last click on it. For half an hour it can replace the message. */
  responseUrl?: string;
  /** Slack's id of the file that it shares. */
  file?: string;
  /** It is never edited again. */
  isSealed?: boolean;
  /** Somebody deleted it. */
  isGone?: boolean;
  /** In memory only: when this process last wrote it or loaded it, by `Clock.elapsed`. */
  writtenAt?: number;
  /** In memory only: how often this process has edited it. */
  edits?: number;
  /** In memory only: the text in its open stream. After a failure or a handover that is unknown, and the stream is closed. */
  streamed?: { text: string; since: number };
}

/** A message as Slack should show it. */
export interface Wanted extends Message {
  /** Of its content, to compare with a post's. */
  hash: string;
  /** Since when Slack has been behind on it, by `Clock.elapsed`. */
  since: number;
  /** How often Slack has refused it in that time, for no fault of its place. */
  refusals?: number;
}

export const hashOf = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 22);

/** Built here, since asking Slack would cost a call for each link. */
export function permalinkOf(workspace: string, post: Post | undefined): string | undefined {
  if (!post?.ts || post.isGone) return undefined;
  const thread = post.thread ? `?thread_ts=${post.thread}&cid=${post.channel}` : "";
  return `${workspace}archives/${post.channel}/p${post.ts.replace(".", "")}${thread}`;
}
