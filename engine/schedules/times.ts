// When a cron schedule is due, also on the days that the clocks change.
import { type CronExpression, CronExpressionParser } from "cron-parser";
import { DateTime, IANAZone } from "luxon";

export interface Timing {
  cron: string;
  timezone: string;
}

const MINUTE = 60_000;
const LONGEST_CLOCK_CHANGE = 180 * MINUTE;

// Without a seed, `H` would stand for another time at each parse.
const parse = (cron: string, tz: string, currentDate: number): CronExpression =>
  CronExpressionParser.parse(cron, { tz, currentDate, hashSeed: cron });

/**
 * A schedule for every hour follows elapsed time. Any other follows the wall clock: a time that occurs
 * twice is due the first time, and one that is skipped is due as much later as the clock jumped. The
 * parser is not left to do that, since it loses a skipped time when asked from just after the jump.
 */
export function nextDue({ cron, timezone }: Timing, after: number): number {
  const zone = IANAZone.create(timezone);
  const offset = Math.min(zone.offset(after), zone.offset(after - LONGEST_CLOCK_CHANGE));
  const wallTimes = parse(cron, "UTC", after + offset * MINUTE);
  if (wallTimes.fields.hour.values.length === 24) return parse(cron, timezone, after).next().getTime();
  for (;;) {
    const moments = DateTime.fromMillis(wallTimes.next().getTime(), { zone: "utc" })
      .setZone(zone, { keepLocalTime: true })
      .getPossibleOffsets();
    const due = Math.min(...moments.map((moment) => moment.toMillis()));
    if (due > after) return due;
  }
}

/** The last due time up to `now`, given an earlier one. It halves the span, so a long outage costs little. */
export function latestDue(timing: Timing, first: number, now: number): number {
  let [latest, bound] = [first, now];
  while (nextDue(timing, latest) <= now) {
    const middle = Math.floor((latest + bound) / 2);
    const due = nextDue(timing, middle);
    if (due <= now) latest = due;
    else bound = middle;
  }
  return latest;
}
