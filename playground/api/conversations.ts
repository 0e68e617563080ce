import { refuse, SlackError } from "../errors.js";
import { BOT_USER_ID, type Channel, type Message, TEAM_ID } from "../model.js";
import type { Simulator } from "../simulator.js";
import { newChannel } from "../starter.js";
import { newId, onWire } from "../workspace.js";
import {
  type Args,
  flag,
  joinedChannel,
  type Methods,
  needChannelScope,
  optional,
  page,
  required,
  TIER_2,
  TIER_3,
  TIER_4,
  visibleChannel,
} from "./method.js";

function shown(slack: Simulator, { members, ...channel }: Channel): object {
  const is_ext_shared =
    channel.is_ext_shared || members.some((id) => slack.workspace.findUser(id)?.team_id !== TEAM_ID);
  return {
    ...channel,
    is_channel: !channel.is_im,
    is_ext_shared,
    is_member: members.includes(BOT_USER_ID),
    num_members: members.length,
  };
}

function channelFor(slack: Simulator, args: Args, right: "read" | "history" | "write"): Channel {
  const channel = (right === "read" ? visibleChannel : joinedChannel)(slack, required(args, "channel"));
  needChannelScope(slack, channel, right);
  return right === "write" && channel.is_archived ? refuse("is_archived") : channel;
}

function pageOfMessages(
  messages: Message[],
  args: Args,
  latestReplies?: Map<string | undefined, string>,
): object {
  const [oldest, latest] = [Number(args.oldest ?? 0), Number(args.latest ?? Infinity)];
  const inRange = ({ ts }: Message): boolean =>
    (oldest < Number(ts) && Number(ts) < latest) ||
    (flag(args, "inclusive") && [oldest, latest].includes(Number(ts)));
  return page("messages", messages.filter(inRange), args, (message) => ({
    ...onWire(message, flag(args, "include_all_metadata")),
    latest_reply: latestReplies?.get(message.ts),
  }));
}

function listChannels(slack: Simulator, args: Args, member: string): object {
  const types = optional(args, "types") ?? "public_channel";
  const channels = [...slack.workspace.channels.values()].filter(
    ({ is_im, is_private, is_archived, members }) =>
      types.split(",").includes(is_im ? "im" : is_private ? "private_channel" : "public_channel") &&
      (!is_private || members.includes(BOT_USER_ID)) &&
      members.includes(member) &&
      !(is_archived && flag(args, "exclude_archived")),
  );
  for (const channel of channels) needChannelScope(slack, channel, "read");
  return page("channels", channels, args, (channel) => shown(slack, channel));
}

function inviteError(slack: Simulator, channel: Channel, id: string): string | undefined {
  const user = slack.workspace.users.find((user) => user.id === id);
  if (!user) return "user_not_found";
  if (id === BOT_USER_ID) return "cant_invite_self";
  if (channel.members.includes(id)) return "already_in_channel";
  if (user.deleted || user.team_id !== TEAM_ID) return "cant_invite";
  return user.is_ultra_restricted ? "ura_max_channels" : undefined;
}

export const conversationMethods: Methods = {
  "conversations.create": {
    perMinute: TIER_2,
    run(slack, args) {
      const name = required(args, "name");
      const channel = newChannel(newId("C"), name, [BOT_USER_ID], flag(args, "is_private"));
      needChannelScope(slack, channel, "write");
      if (name.length > 80) refuse("invalid_name_maxlength");
      if (!/^[a-z0-9_-]+$/.test(name)) refuse("invalid_name_specials");
      if (slack.workspace.findChannel(name)) refuse("name_taken");
      return { channel: shown(slack, slack.workspace.addChannel({ ...channel, creator: BOT_USER_ID })) };
    },
  },
  "conversations.invite": {
    perMinute: TIER_3,
    run(slack, args) {
      const channel = channelFor(slack, args, "write");
      const users = required(args, "users").split(",");
      if (users.length > 100) refuse("too_many_users");
      const outcomes = users.map((user) => ({ user, ok: false, error: inviteError(slack, channel, user) }));
      const errors = outcomes.filter(({ error }) => error);
      if (errors[0]?.error && (!flag(args, "force") || errors.length === users.length)) {
        throw new SlackError(errors[0].error, [], { errors });
      }
      for (const { user, error } of outcomes)
        if (!error) void slack.activity.join(channel, user, BOT_USER_ID);
      return { channel: shown(slack, channel), ...(errors.length > 0 && { errors }) };
    },
  },
  "conversations.kick": {
    perMinute: TIER_3,
    run(slack, args) {
      const channel = channelFor(slack, args, "write");
      const user = required(args, "user");
      if (user === BOT_USER_ID) refuse("cant_kick_self");
      if (!channel.members.includes(user)) refuse("not_in_channel");
      void slack.activity.leave(channel, user);
      return {};
    },
  },
  "conversations.archive": {
    perMinute: TIER_2,
    run(slack, args) {
      if (visibleChannel(slack, required(args, "channel")).is_archived) refuse("already_archived");
      void slack.activity.archive(channelFor(slack, args, "write"), BOT_USER_ID);
      return {};
    },
  },
  "conversations.open": {
    perMinute: TIER_3,
    scope: "im:write",
    run(slack, args) {
      const user =
        slack.workspace.users.find(({ id }) => id === required(args, "users")) ?? refuse("user_not_found");
      if (user.deleted) refuse("user_disabled");
      return { channel: shown(slack, slack.workspace.directChannel(user.id)) };
    },
  },
  "conversations.info": {
    perMinute: TIER_3,
    run: (slack, args) => ({ channel: shown(slack, channelFor(slack, args, "read")) }),
  },
  "conversations.members": {
    perMinute: TIER_4,
    run: (slack, args) => page("members", channelFor(slack, args, "read").members, args),
  },
  "users.conversations": {
    perMinute: TIER_3,
    run: (slack, args) => listChannels(slack, args, optional(args, "user") ?? BOT_USER_ID),
  },
  "conversations.history": {
    perMinute: TIER_3,
    run(slack, args) {
      const messages = slack.workspace.history(channelFor(slack, args, "history").id);
      return pageOfMessages(
        messages.filter(({ thread_ts, subtype }) => !thread_ts || subtype === "thread_broadcast").reverse(),
        args,
        new Map(messages.map(({ thread_ts, ts }) => [thread_ts, ts])),
      );
    },
  },
  "conversations.replies": {
    perMinute: TIER_3,
    run(slack, args) {
      const thread = slack.workspace.thread(channelFor(slack, args, "history").id, required(args, "ts"));
      return thread.length > 0 ? pageOfMessages(thread, args) : refuse("thread_not_found");
    },
  },
};
