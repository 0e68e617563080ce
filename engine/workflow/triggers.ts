// What starts a workflow besides a person's command or a schedule.
import { z } from "zod";
import { eventTriggerSchema, isEventTrigger } from "./event-triggers.js";
import { channelId } from "./shapes.js";

const mention = z
  .strictObject({
    channels: z
      .array(channelId)
      .min(1)
      .optional()
      .describe(
        "Unless set: direct messages, and every channel that is not shared with another organisation.",
      ),
  })
  .nullable()
  .transform((written) => written ?? {})
  .describe("A mention or a direct message that names no workflow starts this one, in its own thread.");

/** An entry has the key of one kind. */
export const triggersSchema = z.array(
  eventTriggerSchema.extend({ mention: mention.optional() }).superRefine((trigger, context) => {
    const kinds = [trigger.mention, trigger.webhook, trigger.message].filter(Boolean);
    const stray = Object.keys(trigger).find((key) => key !== "mention");
    if (kinds.length !== 1)
      context.addIssue("needs exactly one of mention, webhook and message. Begin each trigger with a dash.");
    else if (!isEventTrigger(trigger) && stray)
      context.addIssue(`has ${stray}, which a mention does not take. Remove it.`);
  }),
);

type Triggered = { triggers?: z.output<typeof triggersSchema> };

export const answersMentions = ({ triggers = [] }: Triggered): boolean => triggers.some((one) => one.mention);

export const listsChannel = ({ triggers = [] }: Triggered, channel: string): boolean =>
  triggers.some((one) => one.mention?.channels?.includes(channel));

/** Whether it answers wherever no workflow lists the channel. */
export const answersAnywhere = ({ triggers = [] }: Triggered): boolean =>
  triggers.some(({ mention }) => mention && !mention.channels);
