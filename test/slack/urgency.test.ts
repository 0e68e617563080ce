import { expect, test } from "vitest";
import { RunsByUrgency } from "../../engine/queries/urgency.js";
import { testDatabase } from "../support/database.js";

test("every unfinished run comes once, in pages, those that wait for a message first", async () => {
  const database = await testDatabase();
  const waiting = Array.from({ length: 250 }, (_, index) => `waiting-${index}`);
  const record = (_id: string, ...facets: string[]) => ({ _id, facets, startedAt: 1 });
  await database.runs.insertMany([
    ...waiting.map((run) => record(run, "live", "status=scheduled")),
    record("working", "live", "status=running"),
    record("asking", "live", "status=needs_input"),
    record("ended", "status=completed"),
  ]);
  await database.requests.insertMany([{ _id: "asking/q1", run: "asking", kind: "question" }]);

  const [runs, pages] = [new RunsByUrgency(database, 2), [] as string[][]];
  for (let page = await runs.next(); page; page = await runs.next()) pages.push(page);

  expect(pages.flat()).toEqual(["asking", "working", ...waiting.sort().reverse()]);
  expect(Math.max(...pages.map(({ length }) => length))).toBeLessThanOrEqual(100);
});
