// Where the trial takes place, and with whom.
import { holdersOf, type Person } from "../../engine/rules/people.js";
import { pagesOf } from "../directory/cached-read.js";
import type { SlackDirectory } from "../directory/directory.js";
import type { Trial } from "./trial.js";

export interface Channel {
  id: string;
  name: string;
}

/** For more people than this, the directory would read the whole workspace. */
const MOST_LOOKED_UP = 20;

/** Among the channels that the bot is in, by id or name in any letter case. */
export async function findChannel(
  { client }: Trial,
  idOrName: string,
  types: string,
): Promise<Channel | undefined> {
  const wanted = idOrName.toLowerCase();
  const filter = { types, exclude_archived: true, limit: 999 };
  for await (const { channels = [] } of pagesOf((cursor) =>
    client.users.conversations({ ...filter, cursor }),
  ))
    for (const { id = "", name = "" } of channels)
      if (id.toLowerCase() === wanted || name === wanted) return { id, name };
  return undefined;
}

/** `typed` is a name with or without `#`, an id, a link to the channel, or Slack's `<#C…|name>`. */
export async function channelNamed(trial: Trial, typed: string): Promise<Channel> {
  const [, linked] = /(?:<#|\/archives\/|\/client\/\w+\/)(\w+)/.exec(typed) ?? [];
  const name = linked ?? typed.trim().replace(/^["'“‘]?#?|["'”’]$/g, "");
  const channel = await findChannel(trial, name, "public_channel,private_channel");
  if (channel) return channel;
  throw new Error(
    `The bot is in no channel "${name}". Check the name, and add the bot there with /invite @Threadrun.`,
  );
}

export async function membersOf({ client }: Trial, channel: string): Promise<string[]> {
  const all: string[] = [];
  for await (const { members = [] } of pagesOf((cursor) =>
    client.conversations.members({ channel, cursor, limit: 999 }),
  ))
    all.push(...members);
  return all;
}

/** Whom to write to and to invite: someone in the channel, and one of Threadrun's admins if possible. */
export async function personIn(
  trial: Trial,
  directory: SlackDirectory,
  { id, name }: Channel,
): Promise<Person> {
  const members = await membersOf(trial, id);
  // The People check reports a fault with the admins.
  const admins = await directory.members(holdersOf("admin")).catch(() => []);
  const person =
    admins.find((admin) => admin.isMember && members.includes(admin.id)) ??
    (await directory.profiles.many(members.slice(0, MOST_LOOKED_UP))).find(({ isMember }) => isMember);
  if (!person) throw new Error(`No member of the workspace was found in #${name}. Join it.`);
  return person;
}
