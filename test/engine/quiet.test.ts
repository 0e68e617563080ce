import { setTimeout as sleep } from "node:timers/promises";
import { range } from "es-toolkit";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../engine/async/clock.js";
import { Quiet } from "../../engine/store/quiet.js";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";

test("looks grow rarer while nobody writes, and come at once after a write or without the stream", async () => {
  const { connection, processes, settings } = await testDatabase();
  await processes.create({ _id: "other", seenAt: new Date(0) });
  const quiet = new Quiet(connection);
  onTestFinished(() => quiet.stop());
  let now = 0;
  const isDue = quiet.pace(8, { ...systemClock, now: () => now });
  const looksIn = (rounds: number) => range(1, rounds + 1).filter(() => (now++, isDue()));
  const isQuiet = () => (isDue(), now++, isDue(), !isDue());
  expect(looksIn(3)).toEqual([1, 2, 3]);

  quiet.start();
  await until(isQuiet);
  expect(looksIn(40).length).toBeLessThan(9);
  expect(looksIn(40)).toHaveLength(5);

  await processes.updateOne({ _id: "other" }, { $set: { seenAt: new Date() } });
  await sleep(200);
  expect(isDue()).toBe(false);

  await settings.updateOne({ _id: "settings" }, { $set: { pause: { by: "U1", at: 1 } } });
  await until(isDue);

  await until(isQuiet);
  await quiet.stop();
  expect(looksIn(3)).toEqual([1, 2, 3]);
});
