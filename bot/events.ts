import type { Listeners } from "./listeners.js";
import type { SlackMessage } from "./messages/incoming.js";

const channelEvents = [
  "channel_archive",
  "channel_unarchive",
  "channel_deleted",
  "channel_left",
  "channel_unshared",
  "group_archive",
  "group_unarchive",
  "group_deleted",
  "group_left",
] as const;

/** Passes changes in the workspace on: first to the directory, since delivery then asks it. */
export function listenForEvents(
  { app, services }: Listeners,
  take: (message: SlackMessage) => Promise<void>,
): void {
  const { directory, delivery, engine } = services;

  app.event("message", async ({ event }) => {
    // Slack's types lack these two kinds of message.
    const subtype = String(event.subtype);
    if (subtype === "channel_convert_to_public")
      await delivery.channels.markExposed([event.channel], "made_public");
    else if (subtype === "channel_convert_to_private") await delivery.channels.statusChanged(event.channel);
    else if (event.subtype === "message_deleted")
      await delivery.messageDeleted(event.channel, event.deleted_ts);
    else if (event.subtype !== "message_changed") await take(event as SlackMessage);
    else if (String(event.message.subtype) === "tombstone")
      await delivery.messageDeleted(event.channel, event.message.ts);
  });

  app.event("app_mention", async ({ event }) => {
    // Editing a message mentions the bot again.
    if (!event.edited) await take(event as SlackMessage);
  });

  app.event("member_joined_channel", ({ event }) =>
    delivery.channels.memberJoined(event.channel, event.user),
  );
  app.event("member_left_channel", async ({ event }) => directory.channels.changed(event.channel));

  for (const type of channelEvents) {
    app.event(type, async ({ event }) => {
      directory.channels.changed(event.channel);
      await delivery.channels.statusChanged(event.channel);
    });
  }

  app.event("channel_shared", ({ event }) => {
    directory.channels.changed(event.channel);
    return delivery.channels.markExposed([event.channel], "shared");
  });

  app.event("channel_id_changed", ({ event }) =>
    delivery.channelMoved(event.old_channel_id, event.new_channel_id),
  );

  for (const type of ["subteam_created", "subteam_updated", "subteam_members_changed"] as const) {
    app.event(type, async ({ event }) => {
      if ("subteam_id" in event) directory.userGroups.changed(event.subteam_id, event.removed_users);
      else directory.userGroups.changed();
      await delivery.peopleChanged();
    });
  }

  app.event("user_change", async ({ event }) => {
    if (await directory.profiles.changed(event.user)) await delivery.peopleChanged();
    if (event.user.deleted) await engine.signIns?.disconnectAllOf(event.user.id);
  });
}
