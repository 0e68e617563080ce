import { afterAll, beforeAll, expect, test } from "vitest";
import type { Person } from "../../playground/index.js";
import { finish, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";

let product: TestProduct;
let initiator: Person;

beforeAll(async () => {
  product = await startTestProduct({
    config: { limits: { fileSize: "1KB" } },
    workflows: { read: { tasks: { work: { agent: { prompt: "Read the file." } } } } },
    model: ({ messages, text }) =>
      messages.some(({ role }) => role === "tool")
        ? finish()
        : use("read_file", { name: /\w+\.log/.exec(text)?.[0] }),
  });
  initiator = product.slack.as("initiator");
  product.slack.faults.always("files.download", { delayMs: 200 });
});
afterAll(() => product.stop());

const toldToModel = () => product.model.requests.at(-1)?.text;

test("the shortcut passes a message's files on, within the limits, and the agent waits for them", async () => {
  const files = [
    { name: "disk.log", content: "No space left on device" },
    { name: "core.bin", content: "x".repeat(5000) },
  ];
  await initiator.shortcut(await product.slack.as("admin").say("It broke", { files }), "start_from_message");
  await initiator.submit({ Workflow: "read" });
  await initiator.waitForModal("disk.log");
  await initiator.submit();
  await expect.poll(toldToModel).toContain("No space left on device");
  expect(toldToModel()).toMatch(/core\.bin\W+could not be stored.*over the limit/);
  await initiator.waitForMessage(/core\.bin.*over the limit/);
});

test("so does a mention", async () => {
  await initiator.say("@threadrun read", { files: [{ name: "net.log", content: "Connection refused" }] });
  await expect.poll(toldToModel).toContain("Connection refused");
});
