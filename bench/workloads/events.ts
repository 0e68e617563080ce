// 1,000 deliveries for 50 keys, beside a route that only checks the token and inserts a document.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import Fastify from "fastify";
import { mongo } from "mongoose";
import { Pool } from "undici";
import { labelsOf, textOf } from "../../playground/index.js";
import type { Bench } from "../harness/bench.js";
import { inParallel, percentile, range, timeOf } from "../harness/measure.js";
import { atMost, atMostTimes, type Row } from "../harness/report.js";
import { review, workflowFile } from "../harness/shapes.js";
import { setStage, writeFiles } from "../harness/stage.js";

const [DELIVERIES, KEYS, CHANNELS, PATIENCE] = [1000, 50, 25, 180_000];
const SECRET = "the-secret-of-the-benchmark";
const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };

export async function open({ uri }: { uri: string }) {
  const client = await mongo.MongoClient.connect(uri, { writeConcern: { w: "majority", journal: true } });
  const app = Fastify();
  app.post("/hooks/:name", async ({ body, headers: given }, reply) => {
    if (given.authorization !== headers.authorization) return reply.code(401).send();
    await client.db().collection("requests").insertOne({ body });
    return reply.code(202).send();
  });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  return { url: () => url, close: () => app.close().then(() => client.close()) };
}

/** With as many in flight as there are keys. */
async function p99Of(pool: Pool, status: string, round: number): Promise<number> {
  const times = await inParallel(DELIVERIES, KEYS, (index) =>
    timeOf(async () => {
      const body = JSON.stringify({ status, groupKey: `${round}/${index % KEYS}` });
      const answer = await pool.request({
        method: "POST",
        path: `/hooks/alerts${index % CHANNELS}`,
        headers,
        body,
      });
      assert.equal(answer.statusCode, 202, await answer.body.text());
    }),
  );
  return percentile(times, 0.99);
}

export async function events(bench: Bench): Promise<Row[]> {
  // A channel takes one post a second, so the runs are spread over several, each with its webhook.
  const names = range(CHANNELS).map((index) => `alerts${index}`);
  const webhooks = Object.fromEntries(
    names.map((name) => [name, { as: "U0INITIATOR", verify: { bearer: SECRET } }]),
  );
  const config = { webhooks, limits: { eventsPerMinute: 1_000_000 } };
  const { slack, dir, serve } = await setStage(bench, [], { config, rateLimits: false });
  const triggers = names.map((webhook) => ({
    webhook,
    if: 'event.status == "firing"',
    key: "${{ event.groupKey }}",
    channel: slack.addChannel(webhook, { members: ["initiator", "approver"] }).id,
  }));
  const workflow = workflowFile("alerted", { review: review() }, { triggers });
  writeFiles(dir, { "workflows/alerted.yml": JSON.stringify(workflow) });
  const server = await serve();
  const bare = await bench.spawn<typeof open>(
    import.meta.url,
    await bench.mongo().then(({ uri }) => ({ uri })),
  );
  const pools = [server.url, await bare.url()].map((url) => new Pool(url, { connections: KEYS }));
  bench.afterwards(() => Promise.all(pools.map((pool) => pool.close())));

  const inThreads = () => slack.messages().filter(({ thread_ts, ts }) => thread_ts && thread_ts !== ts);
  const cards = () => inThreads().filter((message) => labelsOf(message).includes("Approve")).length;
  const notes = () => inThreads().filter((message) => textOf(message).includes("At least")).length;
  const noteWrites = () =>
    slack.calls.filter(({ args }) => String(args.text).includes("came for this run")).length;

  // These start nothing, and warm both sides up.
  for (const pool of pools) await p99Of(pool, "pending", 0);
  const [ours, floor, writes]: [number[], number[], number[]] = [[], [], []];
  for (let round = 1; round <= bench.settings.rounds; round++) {
    await server.inside.handlesEvents();
    const before = noteWrites();
    ours.push(await p99Of(pools[0]!, "firing", round));
    await server.inside.handlesEvents();
    for (const end = Date.now() + PATIENCE; Math.min(cards(), notes()) < round * KEYS; await sleep(500))
      assert(Date.now() < end, "Not every run has its card and its note.");
    await sleep(1000);
    assert.equal(await server.inside.runCount(), round * KEYS);
    writes.push((noteWrites() - before) / KEYS);
    floor.push(await p99Of(pools[1]!, "firing", round));
  }
  const base = { title: "bare route", values: floor };
  return [
    atMostTimes({ title: "1,000 deliveries for 50 keys, p99 ms", ours, base }, 3),
    atMost({ title: "Slack writes for a run's 19 later events", ours: writes }, 5),
  ];
}
