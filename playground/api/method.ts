import { refuse, SlackError } from "../errors.js";
import { BOT_USER_ID, type Channel } from "../model.js";
import type { Simulator } from "../simulator.js";

export type Args = Record<string, unknown>;

export interface Method {
  perMinute: number;
  scope?: string;
  run: (slack: Simulator, args: Args) => object;
}

export type Methods = Record<string, Method>;

// Slack publishes each tier as "at least this many a minute"; the playground allows no more.
export const TIER_2 = 20;
export const TIER_3 = 50;
export const TIER_4 = 100;

export function optional(args: Args, name: string): string | undefined {
  const value = args[name];
  return (typeof value === "string" && value !== "") || typeof value === "number" ? String(value) : undefined;
}

export const required = (args: Args, name: string): string =>
  optional(args, name) ?? refuse("invalid_arguments", `missing required field: ${name}`);

export const flag = (args: Args, name: string): boolean => ["true", "1"].includes(String(args[name]));

export function needScope(slack: Simulator, needed: string): void {
  if (slack.grants(needed)) return;
  throw new SlackError("missing_scope", [needed], { needed, provided: slack.settings.scopes?.join(",") });
}

export function needChannelScope(
  slack: Simulator,
  channel: Pick<Channel, "is_im" | "is_private">,
  right: "read" | "history" | "write",
): void {
  const kind = channel.is_im ? "im" : channel.is_private ? "groups" : "channels";
  needScope(slack, kind === "channels" && right === "write" ? "channels:manage" : `${kind}:${right}`);
}

export function visibleChannel(slack: Simulator, id: string): Channel {
  const channel = slack.workspace.channels.get(id);
  const visible = channel && (!channel.is_private || channel.members.includes(BOT_USER_ID));
  return visible ? channel : refuse("channel_not_found");
}

export function joinedChannel(slack: Simulator, id: string): Channel {
  const channel = visibleChannel(slack, id);
  return channel.members.includes(BOT_USER_ID) ? channel : refuse("not_in_channel");
}

/** A user's id stands for the direct conversation with them. */
export function writableChannel(slack: Simulator, id: string): Channel {
  const user = slack.workspace.users.find((user) => user.id === id);
  const channel = user ? slack.workspace.directChannel(user.id) : joinedChannel(slack, id);
  return channel.is_archived ? refuse("is_archived") : channel;
}

const MAX_PAGE = 200;

/** Slack may return fewer than `limit`, so only the cursor says whether there is more. */
export function page<T>(
  name: string,
  items: T[],
  args: Args,
  show: (item: T) => unknown = (item) => item,
): object {
  const start = Number(optional(args, "cursor")?.replace("offset:", "") ?? 0);
  if (!Number.isInteger(start)) refuse("invalid_cursor");
  const end = start + Math.min(Number(optional(args, "limit")) || 100, MAX_PAGE);
  const has_more = end < items.length;
  return {
    [name]: items.slice(start, end).map(show),
    has_more,
    response_metadata: { next_cursor: has_more ? `offset:${end}` : "" },
  };
}
