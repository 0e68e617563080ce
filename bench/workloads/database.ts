// What a server asks of MongoDB: when it has nothing to do, and while a person waits.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { countBy, mapValues } from "es-toolkit";
import { mongo } from "mongoose";
import { slackLimits } from "../../bot/delivery/slack/rate-limiter.js";
import { labelsOf } from "../../playground/index.js";
import type { Bench } from "../harness/bench.js";
import { inParallel, timeOf } from "../harness/measure.js";
import { proxyMongo } from "../harness/mongo-proxy.js";
import { atMost, type Row } from "../harness/report.js";
import { gated } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const [WAITING, SETTLING_MS, MINUTE, DELAY_MS] = [1000, 10_000, 60_000, 200];
/** How often a waiting run's channel is compared with Slack, by default. */
const CHECK_PERIOD = 5 * MINUTE;
const unlimited = mapValues(slackLimits, () => 1_000_000);
const secret = { ...gated, audience: "participants" };
/** It waits for no person, since a thousand direct messages to one would take a quarter of an hour. */
const parked = { ...secret, name: "parked", tasks: { pause: { wait: { for: "7d" } } } };

async function stageBehindProxy(bench: Bench, limits?: typeof unlimited) {
  const stage = await setStage(bench, [secret, parked], { rateLimits: false });
  await stage.slack.setGroup("sre", ["approver"], { silently: true });
  const proxy = await proxyMongo(bench, stage.uri);
  stage.env.MONGODB_URI = proxy.uri;
  return { ...stage, proxy, server: await stage.serve(limits) };
}

async function commandsInAMinute(bench: Bench, waiting: number): Promise<number> {
  // At Slack's pace their channels would take an hour to make, so a server without limits makes them.
  const { server, serve, proxy, slack, uri } = await stageBehindProxy(bench, unlimited);
  const client = new mongo.MongoClient(uri);
  bench.afterwards(() => client.close());
  await inParallel(waiting, 10, () => server.start(parked.name));
  const shown = { wakeAt: { $exists: true }, isDirty: { $exists: false } };
  while ((await client.db().collection("runs").countDocuments(shown)) < waiting) await sleep(500);
  await server.inside.close();
  // As if they had waited for long: their channels' checks fall due evenly, from now on.
  const checkAt = { $add: [Date.now(), { $multiply: [{ $rand: {} }, CHECK_PERIOD] }] };
  await client
    .db()
    .collection("slack_venues")
    .updateMany({}, [{ $set: { checkAt } }]);

  await serve();
  await sleep(SETTLING_MS);
  proxy.commands.length = slack.calls.length = 0;
  await sleep(MINUTE);
  const checks = slack.calls.filter(({ method }) => method === "conversations.members").length;
  assert(waiting === 0 || checks > 0, "No channel was checked.");
  console.error(
    `${waiting} waiting, ${checks} channels checked:`,
    countBy(proxy.commands, ({ name }) => name),
  );
  return proxy.commands.length;
}

export async function idle(bench: Bench): Promise<Row[]> {
  const [none, many] = await Promise.all([commandsInAMinute(bench, 0), commandsInAMinute(bench, WAITING)]);
  return [
    atMost({ title: "MongoDB commands a minute, idle", ours: [none] }, 300),
    atMost({ title: "MongoDB commands a minute, with 1,000 private runs waiting", ours: [many] }, 400),
  ];
}

export async function roundTrips(bench: Bench): Promise<Row[]> {
  const { slack, proxy } = await stageBehindProxy(bench);
  const openCards = () =>
    slack
      .messages()
      .filter((message) => !message.channel.startsWith("D") && labelsOf(message).includes("Approve"));

  async function timeUntilCards(count: number, act: () => Promise<unknown>): Promise<number> {
    // Until the last run is shown whole, and Slack's limits have room again.
    await sleep(4000);
    const began = performance.now();
    const acted = act();
    const ms = await timeOf(async () => {
      for (; openCards().length !== count; await sleep(2))
        assert(performance.now() - began < MINUTE, "The card did not change.");
    });
    if (proxy.delayMs) {
      const sent = proxy.commands.filter(({ at }) => at > began);
      console.error(sent.map(({ name, at }) => `${((at - began) / DELAY_MS).toFixed(1)} ${name}`).join(", "));
    }
    await acted;
    return ms;
  }
  async function timesWith(delayMs: number) {
    proxy.delayMs = delayMs;
    const start = await timeUntilCards(1, () => slack.as("initiator").command(`/run ${secret.name}`));
    const click = await timeUntilCards(0, () => slack.as("approver").click("Approve", openCards()[0]!));
    return { start, click };
  }

  await timesWith(0);
  const [start, click]: [number[], number[]] = [[], []];
  while (start.length < bench.settings.rounds) {
    const [near, far] = [await timesWith(0), await timesWith(DELAY_MS)];
    start.push(Math.round((far.start - near.start) / DELAY_MS));
    click.push(Math.round((far.click - near.click) / DELAY_MS));
  }
  proxy.delayMs = 0;
  return [
    atMost({ title: "Round trips in a row to MongoDB, `/run` to a private run's card", ours: start }, 8),
    atMost({ title: "Round trips in a row to MongoDB, a click to its closed card", ours: click }, 3),
  ];
}
