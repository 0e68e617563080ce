// The triggers that start a workflow from an event: a webhook's delivery, or an app's post.
import { z } from "zod";
import { sitesIn, wellFormedAt } from "./checks/sites.js";
import { anyValues, channelId, text, user } from "./shapes.js";

const botId = text.regex(
  /^B[A-Z0-9_]+$/,
  "must be a bot id, such as B012ABCDEF. It is in the address of the app's name above one of its posts.",
);

export const eventTriggerSchema = z
  .strictObject({
    webhook: text.describe("A name under webhooks in threadrun.yml."),
    message: z
      .strictObject({ channel: channelId, from: z.array(botId).min(1).describe("The apps' bot ids.") })
      .describe("Posts by these apps in this channel."),
    as: user.describe("For message: the user whose rights the run has."),
    if: text.describe("Whether an event starts a run. It can read event, headers and vars."),
    key: text.describe("Events with the same key share one unfinished run."),
    cancelIf: text.describe("Whether an event cancels the run that has its key."),
    channel: channelId.describe("Where the run's thread is; for message, the watched channel unless set."),
    environment: text,
    inputs: anyValues,
  })
  .partial();

export type EventTrigger = z.output<typeof eventTriggerSchema>;

export const isEventTrigger = ({ webhook, message }: EventTrigger): boolean => !!(webhook ?? message);

export const eventTriggersOf = ({ triggers = [] }: { triggers?: EventTrigger[] }): EventTrigger[] =>
  triggers.filter(isEventTrigger);

/** The inputs whose values the event's sender has a say in. */
export const inputsFilledBy = ({ inputs = {} }: EventTrigger): string[] =>
  Object.keys(inputs).filter((name) =>
    sitesIn(inputs[name], [])
      .flatMap(wellFormedAt)
      .some(({ references }) => references.some(([variable]) => variable !== "vars")),
  );

/** A webhook's user is in the config, so that no workflow can choose whose rights a sender has. */
export const userOf = (trigger: EventTrigger, webhooks: Record<string, { as: string }>): string =>
  (trigger.webhook === undefined ? trigger.as : webhooks[trigger.webhook]?.as) ?? "";

export const describeTrigger = ({ webhook, message }: EventTrigger): string =>
  message ? `posts by ${message.from.join(", ")} in ${message.channel}` : `the webhook "${webhook}"`;
