import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, gated, watch } from "./support.js";

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      secret: { ...gated(), audience: "participants" },
      single: gated(),
      pair: gated({ approvers: { groups: ["sre"] }, quorum: 2 }),
    },
  });
});
afterAll(() => product.stop());

const editsOf = (message: { channel: string; ts: string }) =>
  product.slack.calls.filter(
    ({ method, args }) =>
      method === "chat.update" && args.channel === message.channel && args.ts === message.ts,
  );

test("a private run's card is posted and closed without waiting for the projections", async () => {
  const projections = vi.spyOn(product.engine["runtime"].projector, "add").mockReturnValue();
  onTestFinished(() => projections.mockRestore());
  const { run, messages } = await watch(product, await product.start("secret"));
  const card = await until(() => messages().find((message) => labelsOf(message).includes("Approve")));
  await until(() => product.slack.channel(card.channel).members.includes(people.approver));

  await product.slack.as("approver").click("Approve", card);

  await until(() => textOf(card).includes("*Approved* by"));
  expect(await product.database.runs.findById(run)).toBeNull();
});

test.concurrent("a clicked card changes without an edit, and a later change to it still shows", async () => {
  const { slack } = product;
  const { directTo, caughtUp } = await begin(product, "pair");
  const copy = await until(() => directTo("approver")[0]);
  const other = await until(() => directTo("second-approver")[0]);

  await slack.as("approver").click("Approve", copy);
  await until(() => textOf(copy).includes("You have approved this.") && textOf(other).includes("1 of 2"));
  expect([editsOf(copy).length, editsOf(other).length]).toEqual([0, 1]);
  await slack.as("second-approver").click("Approve", other);
  await until(() => [copy, other].every((one) => textOf(one).includes("*Approved* by")));
  await caughtUp();

  expect([editsOf(copy).length, editsOf(other).length]).toEqual([1, 1]);
});

test.concurrent(
  "a response URL that points onwards is not followed, and an edit closes the card",
  async ({ onTestFinished }) => {
    const asked: unknown[] = [];
    const server = createServer((request, response) => {
      asked.push(request.url);
      response.writeHead(request.url === "/given" ? 307 : 200, { location: "/elsewhere" }).end();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    const { run, shows } = await begin(product, "single");
    const card = await shows("Approval needed");
    const responseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/given`;
    const posts = product.database.connection.collection("slack_posts");
    await until(
      async () => (await posts.updateOne({ run, ts: card.ts }, { $set: { responseUrl } })).matchedCount,
    );

    await product.api(people.initiator, "POST", `/runs/${run}/cancel`);

    await until(() => labelsOf(card).length === 0);
    expect(asked).toEqual(["/given"]);
  },
);
