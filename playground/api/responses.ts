import { refuse } from "../errors.js";
import type { Message } from "../model.js";
import type { ResponseUrl, Simulator } from "../simulator.js";
import { newId } from "../workspace.js";
import { contentOf, threadOf } from "./content.js";
import { type Args, flag } from "./method.js";

type Origin = Pick<ResponseUrl, "user" | "channel" | "clicked">;

export function issueResponseUrl(slack: Simulator, origin: Origin): string {
  const id = newId("R");
  slack.responseUrls.set(id, {
    ...origin,
    usesLeft: 5,
    expiresAt: Date.now() + slack.settings.timing.responseUrlMs,
  });
  return `${slack.origin}/respond/${id}`;
}

export function useResponseUrl(slack: Simulator, id: string, args: Args): object {
  const url = slack.responseUrls.get(id);
  if (!url || Date.now() > url.expiresAt) refuse("expired_url");
  if (url.usesLeft-- <= 0) refuse("used_url");
  respond(slack, url, args);
  return {};
}

/** Unless told otherwise, an answer to a click overwrites the clicked message. */
export function respond(slack: Simulator, { user, channel, clicked }: Origin, args: Args): void {
  const original = (): Message =>
    slack.workspace.message(channel, clicked?.ts ?? "") ?? refuse("message_not_found");
  if (clicked && flag(args, "delete_original")) void slack.activity.delete(original());
  else if (clicked && args.replace_original !== false)
    void slack.activity.edit(original(), contentOf(slack, args));
  else {
    const audience = args.response_type === "in_channel" ? {} : { visibleTo: user };
    slack.activity.postAsBot({
      channel,
      ...audience,
      ...contentOf(slack, args),
      ...threadOf(slack, channel, args),
    });
  }
}
