// The comparison of private channels with Slack, in case an event was missed. Nearly always nothing has changed,
// and then the channel's record is enough to tell so: its run is not read.
import { xor } from "es-toolkit/array";
import type { SharedParts } from "../parts.js";
import type { SlackGateway } from "../slack/gateway.js";
import { membersOf } from "./members.js";
import { routineCheckAt } from "./run-channel.js";
import { type ChannelRecord, channelStatus } from "./status.js";

const AT_A_TIME = 50;

/** Plans the next check of the due channels that are as they were, and gives the others to `checkFully`. */
export async function checkRoutinely(
  { channels, clock, checkPeriod }: SharedParts,
  gateway: SlackGateway,
  checkFully: (record: ChannelRecord) => Promise<void>,
): Promise<void> {
  // These wait until calls are to spare. Those that an event asked for do not.
  if (!gateway.limiter.hasRoom("conversations.members", "streaming")) return;
  const unchanged = [];
  for (const record of await channels.dueChecks(clock.now(), AT_A_TIME)) {
    const next = routineCheckAt(record, clock.now(), checkPeriod);
    const { isLive, archiveAt = 0 } = record;
    if ((isLive || next < archiveAt) && (await isUnchanged(gateway, record)))
      unchanged.push({ record, next });
    else await checkFully(record);
  }
  await channels.putOffChecks(unchanged);
}

async function isUnchanged(gateway: SlackGateway, record: ChannelRecord): Promise<boolean> {
  const [status, { invited, isDoubted, checkAt }] = [channelStatus(record), record];
  if (status.is !== "open" || !invited || isDoubted || !checkAt) return false;
  const present = await membersOf(gateway, status.id, "streaming");
  return present !== undefined && xor(present, invited).length === 0;
}
