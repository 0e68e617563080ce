import { expect, test } from "vitest";
import { initiator, World } from "./world.js";

const tasks = { fix: { worker: { pool: "coding", prompt: "Fix it." }, timeout: "1h", retries: 2 } };

test("a task that times out in a worker's hands is not given to another", () => {
  const world = new World({ tasks });
  const report = { type: "claim" as const, claim: "one", worker: "builder", capabilities: [] };
  expect(world.act(initiator, { type: "work", request: "q1", report })).toEqual({ ok: true });
  world.pass();
  expect(world.state.tasks.get("fix")).toMatchObject({ status: "failed", retries: 0 });
});

test("a task that no worker claimed in time is offered again", () => {
  const world = new World({ tasks });
  world.pass();
  world.pass();
  expect(world.state.tasks.get("fix")).toMatchObject({ status: "in_progress", retries: 1 });
  expect(world.open).toMatchObject([{ kind: "worker", state: "queued" }]);
});
