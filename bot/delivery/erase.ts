import { sortBy } from "es-toolkit/array";
import { clearedNotice } from "../../views/thread/review-notice.js";
import { refusalIn } from "../errors.js";
import type { RunParts, SharedParts } from "./parts.js";
import type { Post } from "./posts/post.js";

/** Removes a deleted run from Slack, and then from delivery's own records. */
export async function erase(shared: SharedParts, run: RunParts): Promise<void> {
  const { channels, feed, logger } = shared;
  const { gateway, posts } = run;
  const remove = async (message: { channel: string; ts: string }, { user }: Post): Promise<unknown> =>
    user && (await shared.posts.isShared(run.id, message))
      ? gateway.call("chat.update", "closing", { ...message, ...clearedNotice() })
      : gateway.call("chat.delete", "closing", message);
  // Replies go first, or Slack would leave a tombstone in place of their thread's first message.
  for (const post of sortBy([...posts.byKey.values()], [({ rootOf }) => Boolean(rootOf)])) {
    const { channel, ts, file } = post;
    const message =
      post.isGone || post.isBorrowed ? undefined : ts ? { channel, ts } : await run.posting.search(post);
    const refusal = [
      message && (await refusalIn(remove(message, post))),
      file && (await refusalIn(gateway.call("files.delete", "closing", { file }))),
    ].find((code) => code && !/not_found|file_deleted/.test(code));
    if (refusal)
      logger.warn({ run: run.id, channel, refusal }, "Slack refused to delete a message of a deleted run.");
    await posts.forget(post);
  }
  await run.members.archive();
  await channels.delete(run.id);
  await feed.markErased(run.id);
}
