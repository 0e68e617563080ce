// How well Slack's rate limits are spent, on the simulator with its limits on.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { CHANNEL_POSTS, CHANNEL_WINDOW_MS } from "../../playground/api/rate-limits.js";
import { labelsOf } from "../../playground/index.js";
import { finish, startModel, use } from "../../test/support/model.js";
import type { Bench } from "../harness/bench.js";
import { range } from "../harness/measure.js";
import { atMost, atMostTimes, type Row } from "../harness/report.js";
import { gated, review, step, workflowFile } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const [RUNS, CHANNELS, PATIENCE] = [50, 10, 180_000];
const WRITE =
  /^(chat\.(?!getPermalink)|views\.|files\.(?!info)|conversations\.(create|archive|invite|kick|open))/;

/** The seconds from the first of these posts in one channel to the last, at the very best. */
const leastFor = (posts: number): number =>
  ((Math.ceil(posts / CHANNEL_POSTS) - 1) * CHANNEL_WINDOW_MS) / 1000;

export async function rateLimits(bench: Bench): Promise<Row[]> {
  const text = range(10).map((index) => `Finding ${index} is nothing to worry about. `);
  const model = await startModel(() => ({ ...finish("It is safe to go on."), text, pauseMs: 30 }));
  bench.afterwards(() => model.stop());
  const tasks = {
    plan: { agent: { prompt: "Look for risks." } },
    review: review("plan"),
    apply: step("review"),
  };
  const { slack, serve } = await setStage(bench, [workflowFile("planned", tasks)], {
    config: { models: { default: model.config } },
  });
  await slack.setGroup("sre", ["approver"], { silently: true });
  const channels = range(CHANNELS).map(
    (index) => slack.addChannel(`team-${index}`, { members: ["initiator", "approver"] }).id,
  );
  const server = await serve();
  await sleep(1000);

  const began = performance.now();
  await Promise.all(range(RUNS).map((index) => server.start("planned", channels[index % CHANNELS])));
  async function secondsUntilCards(isInThread: boolean): Promise<number> {
    const cards = () =>
      slack
        .messages()
        .filter(
          (message) =>
            channels.includes(message.channel) === isInThread && labelsOf(message).includes("Approve"),
        );
    while (cards().length < RUNS) {
      assert(performance.now() - began < PATIENCE, `Only ${cards().length} cards came.`);
      await sleep(50);
    }
    return (performance.now() - began) / 1000;
  }
  const [inThreads, copies] = await Promise.all([secondsUntilCards(true), secondsUntilCards(false)]);
  assert.deepEqual(slack.violations, []);

  const refused = slack.calls.filter(({ error }) => error === "ratelimited").length;
  const row = (title: string, seconds: number, posts: number) => ({
    title: `50 agent runs in 10 channels, s to ${title}`,
    ours: [seconds],
    base: { title: "least allowed", values: [leastFor(posts)] },
  });
  return [
    // Each run needs two posts in its channel: the thread's first message, and the card.
    atMostTimes(row("the last approval card", inThreads, (2 * RUNS) / CHANNELS), 1.25),
    atMostTimes(row("the approver's last copy", copies, RUNS), 1.25),
    atMost(
      {
        title: "50 agent runs in 10 channels, % of calls given a 429",
        ours: [(100 * refused) / slack.calls.length],
      },
      1,
    ),
  ];
}

async function writesOfOneRun(bench: Bench, audience: string): Promise<number> {
  const { slack, serve } = await setStage(bench, [{ ...gated, audience } as typeof gated]);
  await slack.setGroup("sre", ["approver"], { silently: true });
  const { inside } = await serve();
  const written = () => slack.calls.filter(({ method }) => WRITE.test(method));
  async function settled(): Promise<void> {
    for (let seen = -1; seen !== written().length; await sleep(4000)) seen = written().length;
  }
  await slack.as("initiator").command(`/run ${gated.name}`);
  const card = await slack.as("approver").waitForButton("Approve");
  await settled();
  await slack.as("approver").click("Approve", card);
  await inside.completes(1);
  await settled();
  assert.deepEqual(slack.violations, []);
  console.error(
    `${audience}: ${written()
      .map(({ method }) => method)
      .join(", ")}`,
  );
  return written().length;
}

/** A question that takes one read and a streamed answer, each slow enough to be shown while it lasts. */
async function writesOfOneQuestion(bench: Bench): Promise<number> {
  const text = range(10).map((index) => `Finding ${index} is nothing to worry about.\n\n`);
  const model = await startModel(async (_request, index) => {
    await sleep(1000);
    return index === 0 ? use("list_files") : { text, pauseMs: 200 };
  });
  bench.afterwards(() => model.stop());
  const assistant = {
    ...workflowFile("assistant", { help: { agent: { prompt: "Help.", interactive: true } } }),
    audience: "channel",
    triggers: [{ mention: {} }],
  };
  const { slack, serve } = await setStage(bench, [assistant], {
    config: { models: { default: model.config } },
  });
  await serve();
  await slack.as("initiator").mention("Is all well?");
  await slack.as("initiator").waitForMessage("Finding 9");
  await sleep(4000);
  assert.deepEqual(slack.violations, []);
  return slack.calls.filter(({ method }) => WRITE.test(method) && !method.endsWith("Stream")).length;
}

export async function writes(bench: Bench): Promise<Row[]> {
  const [open, closed, question] = await Promise.all([
    writesOfOneRun(bench, "channel"),
    writesOfOneRun(bench, "participants"),
    writesOfOneQuestion(bench),
  ]);
  return [
    atMost({ title: "One approval and one call, Slack writes", ours: [open] }, 10),
    atMost({ title: "One approval and one call in a private channel, Slack writes", ours: [closed] }, 10),
    atMost({ title: "One question, Slack writes besides its stream", ours: [question] }, 3),
  ];
}
