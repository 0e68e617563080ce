// The playground shows a stream live to its recipient alone, so these cases look through each person's eyes.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, beginByHand, call, review, watch } from "./support.js";

const EXTERNAL = "U0EXTERNAL";
const talk = (prompt: string) => ({ agent: { prompt, interactive: true } });
const together = { participants: { users: [people.approver, EXTERNAL] }, tasks: { talk: talk("Listen.") } };

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    slackLimits: { "chat.update": 500 },
    workflows: {
      solo: { tasks: { talk: talk("SPEAK") } },
      alone: { audience: "participants", tasks: { talk: talk("SPEAK") } },
      together,
      asking: { ...together, tasks: { talk: talk("ASK") } },
      gated: { tasks: { review: review(), change: call("apply", { target: "db" }, { needs: ["review"] }) } },
    },
    // The reply never ends, so whoever sees its last word has seen it live.
    model: ({ text }) => {
      if (text.includes("SPEAK"))
        return { text: ["First ", "second ", "last "], pauseMs: 1000, fault: "hang" };
      return text.includes("ASK") ? use("ask", { question: "Which one?" }) : { text: "Listening." };
    },
  });
});
afterAll(() => product.stop());

const seesItLive = (person: string, channel: string) =>
  product.slack
    .as(person)
    .messages()
    .some((one) => one.channel === channel && textOf(one).includes("First second last"));

const recipientsIn = (channel: string) =>
  product.slack.calls
    .filter(({ method, args }) => method === "chat.startStream" && args.channel === channel)
    .map(({ args }) => args.recipient_user_id);

async function expectStreamTo(person: keyof typeof people, channel: string) {
  await until(() => seesItLive(person, channel));
  expect(recipientsIn(channel)).toEqual([people[person]]);
}

async function expectEdits(channel: string) {
  await until(() => ["initiator", "approver", "outsider"].every((person) => seesItLive(person, channel)));
  expect(recipientsIn(channel)).toEqual([]);
}

describe.concurrent("a reply that is being written", () => {
  test("streams to the person who wrote, though another started the run", async () => {
    const { root, channel, shows } = await begin(product, "together");
    await shows("Listening.");
    await product.slack.as("approver").reply(root, "SPEAK");
    await expectStreamTo("approver", channel);
    expect(seesItLive("initiator", channel)).toBe(false);
  });

  test("streams to the person who answered the agent's question", async () => {
    const { root, channel, shows } = await begin(product, "asking");
    await shows("Which one?");
    await product.slack.as("approver").reply(root, "SPEAK");
    await expectStreamTo("approver", channel);
  });

  test("streams to an approver who consults the agent", async () => {
    const { root, channel, shows } = await begin(product, "gated");
    await shows("Approval needed");
    await product.slack.as("approver").reply(root, "SPEAK");
    await expectStreamTo("approver", channel);
  });

  test("streams to an initiator who typed the command", async () => {
    await expectStreamTo("initiator", (await beginByHand(product, "solo")).channel);
  });

  test("streams to an initiator who is alone in a private run", async () => {
    await expectStreamTo("initiator", (await watch(product, await product.start("alone"))).channel);
  });

  test("is edited when a program started the run in a channel", async () => {
    await expectEdits((await begin(product, "solo")).channel);
  });

  test("is edited once two people have written", async () => {
    const { root, channel, shows, messages } = await begin(product, "together");
    await shows("Listening.");
    await product.slack.as("initiator").reply(root, "Hello");
    await until(() => textOf(messages()).match(/Listening\./g)?.length === 2);
    await product.slack.as("approver").reply(root, "SPEAK");
    await expectEdits(channel);
  });

  test("is edited for someone of another company", async () => {
    const { root, channel, shows } = await begin(product, "together", (id) =>
      product.slack.channel(id).members.push(EXTERNAL),
    );
    await shows("Listening.");
    await product.slack.as("external").reply(root, "SPEAK");
    await expectEdits(channel);
  });
});
