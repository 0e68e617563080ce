import type { Person } from "../../engine/rules/people.js";
import { proseBlocks } from "../../views/prose.js";
import { context, literal, paragraph } from "../../views/text.js";
import { refusalIn } from "../errors.js";
import { TrialPosts } from "./posts.js";
import { needed, type Trial } from "./trial.js";

const opening = paragraph("threadrun doctor is trying this workspace. It deletes its messages in a moment.");
const label = context("🤖 A sample reply");

export async function tryPosts(trial: Trial, posts: TrialPosts): Promise<void> {
  let reply: string | undefined;
  await trial.step("Post", "A run cannot show its thread in a channel that refuses this.", async () => {
    await posts.post([opening]);
    reply = await posts.post([label, literal("A reply")]);
    return "A message and a reply in its thread were posted.";
  });
  await trial.step(
    "Edit",
    "Cards would go on showing their first state, though a stale click does nothing. Details and the Home tab stay right. Let a Slack admin check the workspace's rules on editing messages.",
    async () => {
      await posts.edit(needed(reply, "a post"), [label, literal("An edited reply")]);
      return "The reply was edited.";
    },
  );
  await trial.step(
    "Finding a post",
    "A post whose answer is lost may then appear twice, and without history the messages written during downtime are missed.",
    async () => {
      needed(reply, "a post");
      const found = [...(await posts.read()), ...(await posts.read(posts.root))].filter((one) =>
        posts.isMarked(one),
      );
      if (![posts.root, reply].every((ts) => found.some((one) => one.ts === ts)))
        throw new Error("Slack did not give the posts back with their metadata.");
      return "Both were found again by their metadata.";
    },
  );
}

/** The calls of a streamed reply, from its start to the edit that finishes it. */
export function tryStream(trial: Trial, posts: TrialPosts, person: Person | undefined): Promise<void> {
  const { chat } = trial.client;
  const { channel } = posts;
  return trial.step(
    "Stream",
    "Nothing needs doing: replies grow by edits instead, every few seconds.",
    async () => {
      const { id, name } = needed(person, "a person");
      const { ts = "" } = await chat.startStream({
        channel,
        thread_ts: needed(posts.root, "a post"),
        recipient_user_id: id,
        recipient_team_id: trial.bot.teamId,
        chunks: [
          { type: "blocks", blocks: [label] },
          { type: "markdown_text", text: "A streamed" },
        ],
      });
      posts.note(ts);
      trial.undoLater("the open stream", () => refusalIn(chat.stopStream({ channel, ts })));
      await chat.appendStream({ channel, ts, chunks: [{ type: "markdown_text", text: " reply" }] });
      await chat.stopStream({ channel, ts });
      await posts.edit(ts, [label, ...proseBlocks("A streamed reply")]);
      return `A reply was streamed to ${name}, closed and edited.`;
    },
  );
}

export function tryDirectMessage(trial: Trial, person: Person | undefined): Promise<void> {
  return trial.step(
    "Direct message",
    "Nobody would be told of a request, except in its thread and on the Home tab. Check that the Messages tab is on under App Home in the app's settings.",
    async () => {
      const { id, name } = needed(person, "a person");
      const { channel } = await trial.client.conversations.open({ users: id });
      await new TrialPosts(trial, channel?.id ?? id, `in the direct messages of ${name}`).post([opening]);
      return `${name} was sent one.`;
    },
  );
}
