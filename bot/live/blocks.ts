import type { KnownBlock } from "@slack/types";
import { modal } from "../../views/modals/modal.js";
import { dialogSamples, homeSamples, messageSamples, type Samples } from "../../views/samples.js";
import { codeOf } from "../errors.js";
import type { TrialPosts } from "./posts.js";
import { causeOf, needed, NotTriedError, type Trial } from "./trial.js";

const isAboutBlocks = (error: unknown): boolean =>
  /^(invalid_(blocks|attachments|arguments|view)|msg_blocks)/.test(codeOf(error) ?? "");

/** Sends all samples in one call. If Slack refuses that, it sends each alone, to name those at fault. */
async function trySamples(
  { signal }: Trial,
  samples: Samples,
  send: (blocks: KnownBlock[]) => Promise<unknown>,
): Promise<string> {
  try {
    await send(Object.values(samples).flat());
    return `Slack takes all ${Object.keys(samples).length} kinds.`;
  } catch (error) {
    if (!isAboutBlocks(error)) throw error;
    const refused: string[] = [];
    for (const [name, blocks] of Object.entries(samples)) {
      signal.throwIfAborted();
      await send(blocks).catch((cause: unknown) => refused.push(`${name}: ${causeOf(cause)}`));
    }
    if (refused.length === 0) throw error;
    throw new Error(
      `Not all are taken. No setting changes that, so please report it.\n${refused.join("\n")}`,
      { cause: error },
    );
  }
}

export function tryMessageBlocks(trial: Trial, posts: TrialPosts): Promise<void> {
  return trial.step(
    "Message blocks",
    "Refused Markdown is posted as plain text instead. Any other refused message becomes a line that points to Details and the Home tab, where requests can be answered too.",
    () => {
      needed(posts.root, "a post");
      return trySamples(trial, messageSamples(trial.bot.userId), (blocks) => posts.post(blocks));
    },
  );
}

/** The Home is the bot's own, which nobody sees, so no person's is overwritten. */
export function tryHome(trial: Trial): Promise<void> {
  const { userId } = trial.bot;
  return trial.step(
    "Home blocks",
    "Without Home, people answer in threads and direct messages, and list runs with /runs.",
    () =>
      trySamples(trial, homeSamples(userId), (blocks) =>
        trial.client.views.publish({ user_id: userId, view: { type: "home", blocks } }),
      ).catch((error: unknown) => {
        if (!/user|bot/.test(codeOf(error) ?? "")) throw error;
        throw new NotTriedError(
          `Slack keeps no Home for the bot itself (${codeOf(error)}). Open the app's Home tab to try it.`,
        );
      }),
  );
}

/** Only a click can open a dialog, so Slack is asked whether it would take one. */
export function tryDialogs(trial: Trial, picture: string | undefined): Promise<void> {
  return trial.step(
    "Dialog blocks",
    "A dialog with a refused block does not open. A run can start without one: /run WORKFLOW name=value.",
    () =>
      trySamples(trial, dialogSamples(trial.bot.userId, picture), (blocks) =>
        trial.client.blocks.validate({ view: modal({ title: "A sample", submit: "Send", blocks }) }),
      ).catch((error: unknown) => {
        if (codeOf(error) !== "unknown_method") throw error;
        throw new NotTriedError("This Slack cannot check a dialog that is not open. Type /run to try one.");
      }),
  );
}
