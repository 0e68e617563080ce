// A run that has ended while nobody knows whether one of its writes happened.
import { afterAll, beforeAll, expect, test } from "vitest";
import { people, startTestProduct, type TestProduct } from "../support/product.js";

let product: TestProduct;

const statusOf = async (run: string) => (await product.api(people.admin, "GET", `/runs/${run}`)).status;

async function endedInDoubt(workflow: string) {
  const run = await product.start(workflow);
  await product.reaches(run, "needs_recovery");
  await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
  await product.reaches(run, "canceled");
  await product.engine.projected();
  const [{ id: request }] = [...(await product.engine.read(run))!.openRequests] as [any];
  const answer = { type: "not_happened" } as const;
  return {
    run,
    settle: () => product.engine.act(run, people.initiator, { type: "answer", request, answer }),
  };
}

beforeAll(async () => {
  const change = { call: { tool: "ops.apply", with: { target: "db", delayMs: 60_000 } }, timeout: "1s" };
  product = await startTestProduct({
    workflows: {
      slow: { tasks: { change } },
      locked: { lock: "production", tasks: { change } },
      quick: { tasks: { greet: { say: "Hello" } } },
    },
    config: { limits: { retention: "2s" } },
  });
});
afterAll(() => product?.stop());

test("retention keeps it until the question is answered", async () => {
  const { run, settle } = await endedInDoubt("slow");
  const later = await product.start("quick");
  await expect.poll(() => statusOf(later)).toBe(404);

  expect(await statusOf(run)).toBe(200);
  expect(await settle()).toEqual({ ok: true });
  await expect.poll(() => statusOf(run)).toBe(404);
});

test("it keeps its lock until the question is answered", async () => {
  const { run, settle } = await endedInDoubt("locked");
  const start = () => product.api(people.initiator, "POST", "/runs", { workflow: "locked" });

  expect((await start()).body).toMatchObject({
    status: 409,
    run,
    detail: expect.stringContaining("one of its writes had no answer"),
  });
  await settle();
  expect((await start()).status).toBe(201);
});
