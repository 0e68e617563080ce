// Puts together what works on one run. The parts below this file take only what they use.
import type { Connection } from "mongoose";
import type { Logger } from "pino";
import type { Background } from "../../engine/async/background.js";
import type { Clock } from "../../engine/async/clock.js";
import type { Engine } from "../../engine/engine.js";
import type { Blobs } from "../../engine/ports.js";
import type { Owed } from "../../engine/rules/owed.js";
import type { RunState } from "../../engine/rules/state.js";
import type { RunFeed } from "../../engine/store/run-feed.js";
import type { SlackDirectory } from "../directory/directory.js";
import type { Slack } from "../slack.js";
import { ChannelMembers } from "./channel/members.js";
import { RunChannel } from "./channel/run-channel.js";
import type { ChannelStore } from "./channel/store.js";
import { MessageSync } from "./posts/message-sync.js";
import { Posting } from "./posts/posting.js";
import type { ReviewNotices } from "./posts/review-notices.js";
import type { PostStore, RunPosts } from "./posts/store.js";
import type { SlackGateway } from "./slack/gateway.js";
import type { RateLimits } from "./slack/rate-limiter.js";

/** A handler does one kind of the work that `owed` lists. It may be called again for work that it has done. */
type OwedHandlers = {
  [Kind in Owed["kind"]]: (
    run: RunParts,
    work: Extract<Owed, { kind: Kind }>,
    state: RunState,
  ) => Promise<unknown>;
};

export interface DeliveryOptions {
  engine: Engine;
  connection: Connection;
  feed: RunFeed;
  slack: Slack;
  directory: SlackDirectory;
  blobs: Blobs;
  logger: Logger;
  clock: Clock;
  limits: RateLimits;
  owedHandlers: OwedHandlers;
}

/** What all runs share. */
export interface SharedParts extends DeliveryOptions {
  posts: PostStore;
  channels: ChannelStore;
  notices: ReviewNotices;
  /** How often people and channels are compared with Slack, in case an event was missed. */
  checkPeriod: number;
  report: (error: unknown) => void;
  gatewayUntil(signal: AbortSignal): SlackGateway;
}

export interface RunParts {
  id: string;
  background: Background;
  gateway: SlackGateway;
  posts: RunPosts;
  posting: Posting;
  channel: RunChannel;
  members: ChannelMembers;
  messages: MessageSync;
  notices: ReviewNotices;
  redraw: () => void;
}

/** `redraw` is called when Slack has changed in a way that the run's messages may show. */
export async function loadRun(
  shared: SharedParts,
  id: string,
  background: Background,
  redraw: () => void,
  isNew = false,
): Promise<RunParts> {
  const { engine, blobs, channels, notices, logger } = shared;
  const [record, posts] = await Promise.all([
    isNew ? { _id: id } : channels.load(id),
    shared.posts.load(id, isNew),
  ]);
  const gateway = shared.gatewayUntil(background.signal);
  const posting = new Posting(engine, blobs, gateway, background, posts);
  const channel = new RunChannel(channels, gateway, posts, background.clock, record);
  const members = new ChannelMembers(engine, gateway, channel, redraw);
  const messages = new MessageSync(gateway, background, posts, posting, channel, logger, redraw);
  return { id, background, gateway, posts, posting, channel, members, messages, notices, redraw };
}
