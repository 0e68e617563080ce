// What to do next so that Slack shows what is wanted. Pure: `MessageSync` carries the operations out.
import { MAIN } from "../../../engine/rules/lookup.js";
import { type Priority, priorities } from "../../../views/thread/message.js";
import type { ChannelStatus } from "../channel/status.js";
import type { Post, Wanted } from "./post.js";

/** Slack closes a stream after about five minutes. */
const STREAM_LIFE_MS = 240_000;
const APPEND_GAP_MS = 700;
/** Slack advises one edit of a message in three seconds. */
const EDIT_GAP_MS = 3000;
/** At that pace one long reply would use most of the edits that replies may have, so each of its edits waits longer. */
const GAP_GROWTH_MS = 1000;
const LONGEST_GAP_MS = 10_000;
/** Progress waits this long for its post, or its edit, so that several states in a moment cost one call. */
const POST_DELAY_MS = 500;
const EDIT_DELAY_MS = 1500;
/** A reply that nobody is known to be waiting for gets this long to become whole, and cost one call. */
const REPLY_DELAY_MS = 1000;
/** A thread's first message waits this long for its edit, so that it can link to the replies that come with it. */
const ROOT_DELAY_MS = 300;

/** What Slack has of a run. */
export interface Posted {
  byKey: ReadonlyMap<string, Post>;
  /** The keys of the messages that went out within another's post. */
  covered: ReadonlySet<string>;
  /** Posts to the channel for which Slack's answer never came. */
  unconfirmed: ReadonlySet<Post>;
  /** The first message of a session's thread. It need not be a post of ours. */
  rootOf(session: string): Pick<Post, "ts" | "isGone"> | undefined;
}

export interface Conditions {
  /** By `Clock.elapsed`, as is `lastPostAt`. */
  now: number;
  lastPostAt: number;
  channel: ChannelStatus;
  /** How a reply that is still being written may be shown. */
  streaming: "stream" | "edit" | "wait";
  /** A person began the run in Slack. */
  isByHand?: boolean;
}

/** The queue of all new posts to the run's channel, which keeps them in order. Any other queue is one message's key. */
export const IN_ORDER = "channel";

/** The messages that wait `behind` it may share its post. */
export type NewPost = { queue: string; message: Wanted; behind: Wanted[]; channel: string; thread?: string };
export type Edit = { queue: string; message: Wanted; post: Post };

/** An operation that is one call to Slack, named by its method. */
export type Write =
  | (NewPost & { type: "chat.postMessage" | "chat.startStream"; priority: Priority })
  | (Edit & { type: "chat.update" | "chat.stopStream" | "chat.delete"; priority: Priority })
  | (Edit & { type: "chat.appendStream"; priority: Priority; addition: string });

export type Operation =
  | Write
  /** Slack shows the message already, or is not to show it. */
  | { type: "drop"; queue: string }
  | { type: "wait"; queue: string; ms: number }
  | { type: "search"; queue: string; post: Post }
  | (NewPost & { type: "upload" });

/** Gives the next operation of each queue. They can be carried out side by side; after each, plan again. */
export function plan(wanted: Iterable<Wanted>, posted: Posted, conditions: Conditions): Operation[] {
  const operations: Operation[] = [];
  const inOrder: Wanted[] = [];
  for (const message of wanted) {
    const { key: queue, place } = message;
    const post = posted.byKey.get(queue);
    if (!needsWork(message, posted, conditions)) operations.push({ type: "drop", queue });
    else if (post?.ts) operations.push(nextEdit(message, post, conditions.now));
    else if (place.kind !== "direct") inOrder.push(message);
    else operations.push(nextPost({ queue, message, behind: [], channel: place.user }, post, conditions));
  }
  const [message, ...behind] = inOrder;
  if (!message || conditions.channel.is !== "open") return operations;
  const thread = message.place.kind === "reply" ? posted.rootOf(message.place.session)?.ts : undefined;
  const [unconfirmed] = posted.unconfirmed;
  const next = { queue: IN_ORDER, message, behind, channel: conditions.channel.id, thread };
  return [...operations, nextPost(next, unconfirmed, conditions)];
}

function needsWork(message: Wanted, posted: Posted, { channel, streaming }: Conditions): boolean {
  const { key, place } = message;
  const isReachable =
    place.kind === "direct" ||
    (channel.is === "open" && !posted.rootOf(MAIN)?.isGone && !posted.rootOf(place.session)?.isGone);
  const post = posted.byKey.get(key);
  if (!isReachable || post?.isSealed || post?.isGone) return false;
  if (!post) {
    const isPutOff = message.priority === "streaming" && streaming === "wait";
    return !message.isObsolete && !posted.covered.has(key) && !isPutOff;
  }
  if (!post.ts || message.isWithdrawn) return true;
  // A file that has a message in its place could not be shared, and the message says so.
  if (message.file) return false;
  return message.hash !== post.hash || (post.isStreaming === true && message.stream === undefined);
}

/** Whether it is the start of a reply that somebody is watching for. */
export const isAwaited = ({ priority, recipient }: Wanted, isByHand = false): boolean =>
  priority === "streaming" && (isByHand || recipient !== undefined);

function nextPost(next: NewPost, unconfirmed: Post | undefined, conditions: Conditions): Operation {
  const { queue, message, behind } = next;
  // If Slack has that post after all, it must not be made again, nor be overtaken.
  if (unconfirmed) return { type: "search", queue, post: unconfirmed };

  const { place, priority, isFinal, since } = message;
  const mayChange = !isFinal && place.kind === "reply" && ["progress", "streaming"].includes(priority);
  const delay = priority === "streaming" ? REPLY_DELAY_MS : POST_DELAY_MS;
  const ms = Math.max(since, conditions.lastPostAt) + delay - conditions.now;
  if (mayChange && !isAwaited(message, conditions.isByHand) && behind.length === 0 && ms > 0)
    return { type: "wait", queue, ms };

  if (message.file) return { type: "upload", ...next };
  if (message.stream !== undefined && message.recipient && conditions.streaming === "stream")
    return { type: "chat.startStream", priority: "progress", ...next };
  // What is ahead of a card is as urgent as the card, and the start of a thread is more than progress.
  const waiting = [message, ...behind].map((one) => (one.place.kind === "root" ? "result" : one.priority));
  const urgency = priorities.find((one) => waiting.includes(one))!;
  // After a refusal it goes alone, since any message in its post may have been the cause.
  return { type: "chat.postMessage", priority: urgency, ...next, ...(message.refusals && { behind: [] }) };
}

/** A stream is added to while that is possible. After that it is closed, and the post is edited. */
function nextEdit(message: Wanted, post: Post, now: number): Operation {
  const { key: queue, stream } = message;
  if (message.isWithdrawn) return { type: "chat.delete", priority: "closing", queue, message, post };
  const ms = editDueAt(message, post) - now;
  if (ms > 0) return { type: "wait", queue, ms };
  const edit = { queue, message, post };
  if (!post.isStreaming) return { type: "chat.update", priority: priorityOfEdit(message), ...edit };
  const { streamed } = post;
  const canAppend = streamed && now < streamed.since + STREAM_LIFE_MS && stream?.startsWith(streamed.text);
  const addition = canAppend && stream?.slice(streamed.text.length);
  return addition
    ? { type: "chat.appendStream", priority: "streaming", addition, ...edit }
    : { type: "chat.stopStream", priority: "closing", ...edit };
}

function priorityOfEdit({ priority, isFinal, place }: Wanted): Priority {
  if (!isFinal && priority !== "closing") return priority;
  return place.kind === "direct" ? "copy" : "closing";
}

function editDueAt({ priority, isFinal, place, since }: Wanted, post: Post): number {
  const { writtenAt = -Infinity, isStreaming, edits = 0 } = post;
  if (priority === "streaming" && isStreaming) return writtenAt + APPEND_GAP_MS;
  if (priority === "streaming")
    return writtenAt + Math.min(EDIT_GAP_MS + edits * GAP_GROWTH_MS, LONGEST_GAP_MS);
  if (priority === "progress" && !isFinal) return Math.max(writtenAt + EDIT_GAP_MS, since + EDIT_DELAY_MS);
  return place.kind === "root" ? Math.max(since, writtenAt) + ROOT_DELAY_MS : -Infinity;
}
