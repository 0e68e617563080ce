import { randomBytes } from "node:crypto";
import type { Person } from "../../engine/rules/people.js";
import { codeOf, refusalOf } from "../errors.js";
import { findChannel, membersOf } from "./place.js";
import { needed, type Trial } from "./trial.js";

/** The life of a private run's channel. */
export async function tryPrivateChannel(trial: Trial, person: Person | undefined): Promise<void> {
  const { conversations } = trial.client;
  const name = `threadrun-doctor-${randomBytes(4).toString("hex")}`;
  let channel: string | undefined;
  let invited: Person | undefined;
  let mayBeOpen = true;
  const archive = async (id: string): Promise<void> => {
    await conversations.archive({ channel: id }).catch((error: unknown) => {
      if (codeOf(error) !== "already_archived") throw error;
    });
    mayBeOpen = false;
  };

  await trial.step(
    "Private channel",
    "Private runs cannot start until the bot may create private channels. Workflows with audience: channel need none.",
    async () => {
      trial.undoLater(`the private channel #${name}`, async () => {
        const id = mayBeOpen && (channel ?? (await findChannel(trial, name, "private_channel"))?.id);
        if (id) await archive(id);
      });
      const made = await conversations.create({ name, is_private: true }).catch((error: unknown) => {
        // The name is taken only if an earlier try has made the channel, and its answer was lost.
        mayBeOpen = [undefined, "name_taken"].includes(refusalOf(error));
        throw error;
      });
      channel = made.channel?.id;
      if (!made.channel?.is_private)
        throw new Error("Slack made a public channel in place of a private one.");
      return `#${name} was made.`;
    },
  );
  await trial.step(
    "Invitation",
    "People who cannot be invited to a private run can still act from their direct messages and the Home tab.",
    async () => {
      const id = needed(channel, "a private channel");
      const guest = needed(person, "a person");
      await conversations.invite({ channel: id, users: guest.id });
      const members = await membersOf(trial, id);
      if (!members.includes(guest.id)) throw new Error(`Slack does not list ${guest.name} as a member.`);
      invited = guest;
      return `${guest.name} has joined it.`;
    },
  );
  await trial.step(
    "Removal",
    "Until the bot may remove people from private channels, someone who is no participant stays in a run's channel and can read it. The thread says so.",
    async () => {
      const guest = needed(invited, "an invitation");
      await conversations.kick({ channel: needed(channel, "a private channel"), user: guest.id });
      return `${guest.name} was removed from it.`;
    },
  );
  await trial.step(
    "Archiving",
    "Until the bot may archive channels, those of finished runs stay open.",
    async () => {
      await archive(needed(channel, "a private channel"));
      return "It was archived. A bot cannot delete a channel; a Slack admin can.";
    },
  );
}
