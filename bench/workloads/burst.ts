// 200 clicks on Approve at once, beside a route that only checks the signature and inserts a document.
import { setTimeout as sleep } from "node:timers/promises";
import { isValidSlackRequest } from "@slack/bolt";
import Fastify from "fastify";
import { mongo } from "mongoose";
import { Pool } from "undici";
import type { Bench } from "../harness/bench.js";
import { approveClick, send } from "../harness/clicks.js";
import { inParallel, percentile } from "../harness/measure.js";
import { atMostTimes, type Row } from "../harness/report.js";
import { gated } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const [CLICKS, WARM_UPS] = [200, 2];

export async function open({ uri, signingSecret }: { uri: string; signingSecret: string }) {
  const client = await mongo.MongoClient.connect(uri, { writeConcern: { w: "majority", journal: true } });
  const app = Fastify();
  app.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));
  app.post<{ Body: string }>("/slack/events", async ({ body, headers }, reply) => {
    const signed = {
      "x-slack-signature": String(headers["x-slack-signature"]),
      "x-slack-request-timestamp": Number(headers["x-slack-request-timestamp"]),
    };
    if (!isValidSlackRequest({ signingSecret, body, headers: signed })) return reply.code(401).send();
    await client.db().collection("requests").insertOne({ body });
    return "";
  });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  return { url: () => url, close: () => app.close().then(() => client.close()) };
}

export async function burst(bench: Bench): Promise<Row[]> {
  const { slack, serve } = await setStage(bench, [gated]);
  const server = await serve();
  const { uri } = await bench.mongo();
  const bare = await bench.spawn<typeof open>(import.meta.url, { uri, signingSecret: slack.signingSecret });
  const pools = [server.url, await bare.url()].map((url) => new Pool(url, { connections: CLICKS }));
  bench.afterwards(() => Promise.all(pools.map((pool) => pool.close())));

  const [ours, floor]: [number[], number[]] = [[], []];
  for (let round = 1; round <= WARM_UPS + bench.settings.rounds; round++) {
    const runs = await inParallel(CLICKS, 20, () => server.start(gated.name));
    const clicks = (await server.inside.openRequests(runs)).map((target) => approveClick(slack, target));
    async function p99Of(pool: Pool): Promise<number> {
      await sleep(1000);
      return percentile(await Promise.all(clicks.map((click) => send(pool, click))), 0.99);
    }
    ours.push(await p99Of(pools[0]!));
    await server.inside.completes(round * CLICKS);
    floor.push(await p99Of(pools[1]!));
  }
  const base = { title: "bare route", values: floor.slice(WARM_UPS) };
  return [
    atMostTimes({ title: "200 clicks at once over HTTP, p99 ms", ours: ours.slice(WARM_UPS), base }, 3),
  ];
}
