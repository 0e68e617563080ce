import { expect, test } from "vitest";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";
import { call, initiator, parse } from "../rules/world.js";
import { openEngine } from "./support.js";

test("a server plays the mocks of a test run that another process began, and sends nothing", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const tasks = {
    built: { signal: { name: "built" } },
    fix: { needs: ["built"], worker: { pool: "coding", prompt: "Fix it." } },
    change: call("apply", { target: "db" }, { needs: ["fix"] }),
    unmocked: { needs: ["change"], signal: { name: "other" } },
  };
  const mocks = {
    "task:built": [{ result: { sha: "abc" } }],
    "task:fix": [{ result: { branch: "fix-1" } }],
    "ops.apply": [{ result: "done" }],
  };
  const cli = await openEngine(database, { isServer: false });
  const workflow = { draft: parse({ tasks }).workflow!, test: { mocks } };
  const started = await cli.start({
    user: initiator.id,
    workflow,
    inputs: {},
    source: "api",
    channel: "C0GENERAL",
  });
  if (!started.ok) throw new Error(started.message);

  const server = await openEngine(database, { applied });
  await until(async () => (await server.read(started.run))?.finishedAt);
  const state = (await server.read(started.run))!;
  expect([...state.tasks.values()].map(({ output, failure }) => failure?.message ?? output)).toEqual([
    { sha: "abc" },
    { branch: "fix-1" },
    { text: "done" },
    'A test run takes no real signals. Give it a mock under "task:unmocked".',
  ]);
  expect([applied, state.requests.size]).toEqual([[], 0]);
});
