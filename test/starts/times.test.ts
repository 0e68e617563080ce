import fc from "fast-check";
import { expect, test } from "vitest";
import { latestDue, nextDue } from "../../engine/schedules/times.js";

function dueTimes(cron: string, timezone: string, from: string, amount: number) {
  let at = Date.parse(from);
  return Array.from({ length: amount }, () =>
    new Date((at = nextDue({ cron, timezone }, at))).toISOString().slice(5, 16),
  );
}

test.each([
  [
    "a skipped time is due after the jump",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-03-27T00:00Z",
    ["03-27T01:30", "03-28T01:30", "03-29T00:30"],
  ],
  [
    "also when asked just after the jump",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-03-28T01:10Z",
    ["03-28T01:30", "03-29T00:30"],
  ],
  [
    "also when the jump is half an hour",
    "15 2 * * *",
    "Australia/Lord_Howe",
    "2027-10-02T00:00Z",
    ["10-02T15:45", "10-03T15:15"],
  ],
  [
    "also when midnight is skipped",
    "0 0 * * *",
    "America/Santiago",
    "2027-09-04T12:00Z",
    ["09-05T04:00", "09-06T03:00"],
  ],
  [
    "a skipped time and the one it lands on are one",
    "30 2,3 * * *",
    "Europe/Berlin",
    "2027-03-28T00:00Z",
    ["03-28T01:30", "03-29T00:30"],
  ],
  [
    "a repeated time is due once",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-10-30T12:00Z",
    ["10-31T00:30", "11-01T01:30"],
  ],
  [
    "also when asked in the repeated hour",
    "30 1 * * *",
    "America/New_York",
    "2027-11-07T06:10Z",
    ["11-08T06:30"],
  ],
  [
    "an hourly schedule runs through the repeated hour",
    "30 * * * *",
    "Europe/Berlin",
    "2027-10-31T00:00Z",
    ["10-31T00:30", "10-31T01:30", "10-31T02:30"],
  ],
])("%s", (_name, cron, timezone, from, expected) => {
  expect(dueTimes(cron, timezone, from, expected.length)).toEqual(expected);
});

test("H stands for the same time every day", () => {
  const times = dueTimes("H H * * *", "UTC", "2027-01-01T00:00Z", 5);

  expect(new Set(times.map((time) => time.slice(6))).size).toBe(1);
});

test("around a clock change, the latest due time is the one that stepping through them all finds", () => {
  const crons = fc.constantFrom("30 2 * * *", "*/20 1-3 * * *", "15 * * * *", "0 */2 * * *");
  const changes = fc.constantFrom("2027-03-28T01:00Z", "2027-10-31T01:00Z");
  const property = fc.property(
    crons,
    changes,
    fc.integer({ min: -200, max: 200 }),
    (cron, change, minutes) => {
      const timing = { cron, timezone: "Europe/Berlin" };
      const now = Date.parse(change) + minutes * 60_000;
      const first = nextDue(timing, now - 30 * 3600_000);
      let stepped = first;
      while (nextDue(timing, stepped) <= now) stepped = nextDue(timing, stepped);
      expect(latestDue(timing, first, now)).toBe(stepped);
    },
  );

  fc.assert(property, { seed: 1, numRuns: 40 });
});
