// `doctor --live`: tries, in the operator's own workspace, what Threadrun assumes of Slack.
import type { Person } from "../../engine/rules/people.js";
import type { SlackDirectory } from "../directory/directory.js";
import type { Slack } from "../slack.js";
import { tryDialogs, tryHome, tryMessageBlocks } from "./blocks.js";
import { tryFiles, tryPicture } from "./files.js";
import { tryDirectMessage, tryPosts, tryStream } from "./messages.js";
import { type Channel, channelNamed, personIn } from "./place.js";
import { TrialPosts } from "./posts.js";
import { tryPrivateChannel } from "./private-channel.js";
import { type Check, Trial } from "./trial.js";

/** After `signal` aborts no further step begins. What was made is removed in any case. */
export async function liveChecks(
  slack: Slack,
  directory: SlackDirectory,
  typed: string,
  signal: AbortSignal,
): Promise<Check[]> {
  const trial = new Trial(slack, await slack.identity(), signal);
  let channel: Channel | undefined;
  await trial.step("Channel", "", async () => {
    channel = await channelNamed(trial, typed);
    return `The bot is in #${channel.name}.`;
  });
  if (channel) await tryEverything(trial, directory, channel);
  await trial.cleanUp();
  return trial.checks;
}

async function tryEverything(trial: Trial, directory: SlackDirectory, channel: Channel): Promise<void> {
  let person: Person | undefined;
  await trial.step("Person", "", async () => {
    person = await personIn(trial, directory, channel);
    return `What needs a person is tried with ${person.name}.`;
  });
  const posts = new TrialPosts(trial, channel.id, `in #${channel.name}`);
  await tryPosts(trial, posts);
  await tryMessageBlocks(trial, posts);
  await tryStream(trial, posts, person);
  await tryFiles(trial, posts);
  await tryDirectMessage(trial, person);
  await tryHome(trial);
  await tryDialogs(trial, await tryPicture(trial));
  await tryPrivateChannel(trial, person);
}
