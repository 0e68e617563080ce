// How soon the words of a model are in Slack.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { WebClient } from "@slack/web-api";
import { finish, startModel } from "../../test/support/model.js";
import type { Bench } from "../harness/bench.js";
import { range, timeOf } from "../harness/measure.js";
import { atMostMore, type Row } from "../harness/report.js";
import { workflowFile } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const SAMPLES = 5;

export async function firstText(bench: Bench): Promise<Row[]> {
  let firstTokenAt = 0;
  const model = await startModel(async ({ text }, index) => {
    // Each thinks for a different time, so that no timer of the product's is met at its best moment only.
    await sleep(200 + ((index * 370) % 1000));
    firstTokenAt = Date.now();
    const words = range(40).map((at) => `word${at} `);
    return { ...(text.includes("Report.") && finish()), text: words, pauseMs: 25 };
  });
  bench.afterwards(() => model.stop());
  const report = workflowFile("report", { work: { agent: { prompt: "Report." } } });
  const help = { agent: { prompt: "Help.", interactive: true } };
  const assistant = workflowFile("assistant", { help }, { triggers: [{ mention: {} }] });
  const { slack, serve } = await setStage(bench, [report, assistant], {
    config: { models: { default: model.config }, limits: {} },
  });
  await serve();
  const initiator = slack.as("initiator");
  const client = new WebClient(slack.botToken, { slackApiUrl: slack.apiUrl });
  const oneCall: number[] = [];

  async function sample(ask: (channel: string) => Promise<unknown>): Promise<number> {
    const { id: channel } = slack.addChannel(`team-${oneCall.length}`);
    oneCall.push(await timeOf(() => client.chat.postMessage({ channel, text: "One call." })));
    await ask(channel);
    const callWith = (word: string) =>
      slack.calls.find(({ args }) => args.channel === channel && JSON.stringify(args).includes(word));
    await slack.waitFor("the whole reply", () => callWith("word39"), 30_000);
    return callWith("word0")!.at - firstTokenAt;
  }

  const ways = {
    "a typed start": (channel: string) => initiator.command("/run report", { channel }),
    "a mention": (channel: string) => initiator.mention("Is all well?", { channel }),
  };
  const rows: Row[] = [];
  for (const [way, ask] of Object.entries(ways)) {
    const ours: number[] = [];
    while (ours.length < SAMPLES) ours.push(await sample(ask));
    const title = `From a model's first token to the first text in Slack, after ${way}, ms`;
    rows.push(atMostMore({ title, ours, base: { title: "one Slack call", values: oneCall } }, 150));
  }
  assert.deepEqual(slack.violations, []);
  return rows;
}
