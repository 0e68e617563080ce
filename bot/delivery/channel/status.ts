import type { QueuePlace } from "../../../views/thread/run-card.js";

/** The channel of one run, and who is in it. */
export interface ChannelRecord {
  /** The run's id. */
  _id: string;
  channel?: string;
  /** Only for a private channel that was made for the run. It is stored before the channel is made. */
  name?: string;
  /** Why the channel takes no messages: Slack's code, or an `Exposure`. */
  closed?: string;
  /** How many exposures have been undone, so that people are told of the next one too. */
  mended?: number;
  /** An event says that `closed` may be out of date. */
  isDoubted?: boolean;
  /** The run has not finished. */
  isLive?: boolean;
  /** JSON of the users and groups who take part, and a hash of whom the directory last found for them. */
  people?: string;
  roster?: string;
  /** Those whom we have invited, or tried to. */
  invited?: string[];
  /** Slack's code for each person whom it would not let in. */
  refused?: Record<string, string>;
  /** Who stays in the channel when it is archived. */
  keepers?: string[];
  archiveAt?: number;
  isArchived?: boolean;
  /** What the card says of the run's place in the queue. */
  queued?: QueuePlace;
  /** When to compare with Slack again; `AT_ONCE` after an event. */
  checkAt?: number;
  /** When a routine check last found it unchanged. */
  seenAt?: Date;
}

export const AT_ONCE = 0;

/** The ways in which people can open a run's private channel to others. */
export const exposures = ["made_public", "shared"] as const;
export type Exposure = (typeof exposures)[number];

/** Only an open channel gets messages. */
export type ChannelStatus =
  | { is: "none" }
  | { is: "open"; id: string }
  | { is: "exposed"; how: Exposure }
  | { is: "closed"; refusal: string }
  /** By us, a week after the run. */
  | { is: "archived" };

export function channelStatus({ channel, closed, isArchived }: ChannelRecord): ChannelStatus {
  const how = exposures.find((exposure) => exposure === closed);
  if (how) return { is: "exposed", how };
  if (closed) return { is: "closed", refusal: closed };
  if (isArchived) return { is: "archived" };
  return channel ? { is: "open", id: channel } : { is: "none" };
}

export function exposureOf(
  channel: { is_private?: boolean; is_ext_shared?: boolean } = {},
): Exposure | undefined {
  if (channel.is_private === false) return "made_public";
  return channel.is_ext_shared ? "shared" : undefined;
}
