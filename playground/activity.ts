import type { AppLink } from "./app/link.js";
import { BOT_ID, BOT_USER_ID, type Channel, keyOf, type Message, type SlackEvent, TEAM_ID } from "./model.js";
import { newGroup } from "./starter.js";
import { newId, onWire, type Workspace } from "./workspace.js";

type Draft = Omit<Message, "ts">;

/** What another app in the workspace posts. `app` is its name. */
export type AppPost = Pick<Message, "channel" | "thread_ts" | "text" | "blocks" | "attachments"> & {
  app?: string;
};

/** Changes to the workspace, each with the events that Slack sends for it. */
export class Activity {
  constructor(
    private readonly workspace: Workspace,
    private readonly app: AppLink,
  ) {}

  /** Stores a message without telling the app. */
  add(draft: Draft): Message {
    const message = { ...draft, ts: this.workspace.nextTs() };
    this.workspace.messages.set(keyOf(message), message);
    this.workspace.changed();
    return message;
  }

  postAsBot(draft: Omit<Draft, "user">): Message {
    const message = this.add({ ...draft, user: BOT_USER_ID, bot_id: BOT_ID });
    void this.announce(message);
    return message;
  }

  async postAsApp(bot_id: string, { app = "Monitoring", ...post }: AppPost): Promise<Message> {
    const author = { user: bot_id.replace(/^B/, "U"), bot_id, bot_profile: { name: app } };
    const message = this.add({ ...post, ...author });
    await this.announce(message);
    return message;
  }

  /** Event ids follow from the message, so announcing it twice is a redelivery. */
  async announce(message: Message, firstAttempt = 0): Promise<void> {
    const id = `Ev${message.ts.replace(".", "")}`;
    await Promise.all([
      this.#tell(message, onWire(message), id, firstAttempt),
      this.#tellMention(message, `${id}M`, firstAttempt),
    ]);
  }

  async edit(message: Message, changes: Partial<Message>): Promise<void> {
    const previous = onWire(message);
    Object.assign(message, changes);
    this.workspace.changed();
    const event = { subtype: "message_changed", message: onWire(message), previous_message: previous };
    await Promise.all([this.#tellHidden(message, event), this.#tellMention(message)]);
  }

  async delete(message: Message): Promise<void> {
    if (!message.thread_ts && this.workspace.thread(message.channel, message.ts).length > 1) {
      const blank = {
        blocks: undefined,
        attachments: undefined,
        metadata: undefined,
        files: undefined,
        bot_id: undefined,
      };
      return this.edit(message, {
        ...blank,
        subtype: "tombstone",
        user: "USLACKBOT",
        text: "This message was deleted.",
      });
    }
    this.workspace.messages.delete(keyOf(message));
    this.workspace.changed();
    const event = { subtype: "message_deleted", deleted_ts: message.ts, previous_message: onWire(message) };
    await this.#tellHidden(message, event);
  }

  async join(channel: Channel, user: string, inviter?: string): Promise<void> {
    if (channel.members.includes(user)) return;
    channel.members.push(user);
    await this.#tellMembership("member_joined_channel", channel, user, inviter);
  }

  async leave(channel: Channel, user: string): Promise<void> {
    channel.members = channel.members.filter((member) => member !== user);
    await this.#tellMembership("member_left_channel", channel, user);
  }

  async archive(channel: Channel, user: string): Promise<void> {
    channel.is_archived = true;
    this.workspace.changed();
    const type = channel.is_private ? "group_archive" : "channel_archive";
    await this.app.event({ type, channel: channel.id, user });
  }

  /** Slack has no event of its own for this, only a message in the channel. */
  async convert(channel: Channel, to: "public" | "private", user: string): Promise<void> {
    channel.is_private = to === "private";
    const text = `made this channel *${to}*.`;
    await this.announce(this.add({ channel: channel.id, user, subtype: `channel_convert_to_${to}`, text }));
  }

  async share(channel: Channel, isShared: boolean): Promise<void> {
    channel.is_ext_shared = isShared;
    this.workspace.changed();
    await this.app.event({ type: isShared ? "channel_shared" : "channel_unshared", channel: channel.id });
  }

  /** As when a private channel is shared with another workspace. */
  async changeId(channel: Channel): Promise<void> {
    const { channels, messages } = this.workspace;
    const ids = { old_channel_id: channel.id, new_channel_id: newId("C") };
    const moved = [...messages.values()].filter((message) => message.channel === channel.id);
    channels.delete(channel.id);
    channel.id = ids.new_channel_id;
    for (const message of moved) {
      messages.delete(keyOf(message));
      message.channel = channel.id;
      messages.set(keyOf(message), message);
    }
    this.workspace.addChannel(channel);
    await this.app.event({ type: "channel_id_changed", ...ids });
  }

  async setGroup(handle: string, members: string[], silently = false): Promise<void> {
    const users = members.map((member) => this.workspace.user(member).id);
    const known = this.workspace.groups.find((group) => group.handle === handle || group.id === handle);
    const group = known ?? newGroup(handle, []);
    if (!known) this.workspace.groups.push(group);
    const before = group.users;
    group.users = users;
    this.workspace.changed();
    if (silently) return;
    await this.app.event(
      known
        ? {
            type: "subteam_members_changed",
            subteam_id: group.id,
            team_id: TEAM_ID,
            added_users: users.filter((user) => !before.includes(user)),
            removed_users: before.filter((user) => !users.includes(user)),
          }
        : { type: "subteam_created", subteam: group },
    );
  }

  /** Leaves the person's memberships in place, as Slack may. */
  async deactivate(name: string, silently = false): Promise<void> {
    const user = this.workspace.user(name);
    user.deleted = true;
    this.workspace.changed();
    if (!silently) await this.app.event({ type: "user_change", user });
  }

  async #tellMembership(type: string, channel: Channel, user: string, inviter?: string): Promise<void> {
    this.workspace.changed();
    if (!channel.members.includes(BOT_USER_ID)) return;
    const channel_type = channel.is_private ? "G" : "C";
    await this.app.event({ type, user, inviter, channel: channel.id, channel_type, team: TEAM_ID });
  }

  async #tellMention(message: Message, id?: string, firstAttempt?: number): Promise<void> {
    const mentions = !message.bot_id && message.text.includes(`<@${BOT_USER_ID}>`);
    if (!mentions || this.workspace.channel(message.channel).is_im) return;
    await this.#tell(message, { ...onWire(message), type: "app_mention" }, id, firstAttempt);
  }

  #tellHidden(message: Message, fields: object): Promise<void> {
    return this.#tell(message, { type: "message", hidden: true, ts: this.workspace.nextTs(), ...fields });
  }

  async #tell(message: Message, event: SlackEvent, id?: string, firstAttempt?: number): Promise<void> {
    const channel = this.workspace.channel(message.channel);
    if (message.visibleTo || !channel.members.includes(BOT_USER_ID)) return;
    const channel_type = channel.is_im ? "im" : channel.is_private ? "group" : "channel";
    const where = {
      channel: channel.id,
      event_ts: event.ts,
      ...(event.type === "message" && { channel_type }),
    };
    await this.app.event({ ...event, ...where }, id, firstAttempt);
  }
}
