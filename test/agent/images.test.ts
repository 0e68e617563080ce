import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import type { Message } from "../../engine/rules/state.js";
import { PNG, pngOf, storeOf } from "../support/images.js";
import { finish, type ModelRequest, replies, startModel, use } from "../support/model.js";
import { startTestProduct } from "../support/product.js";
import { looseServer } from "../tools/loose.js";
import { stepper } from "./setup.js";

const model = await startModel();
afterAll(() => model.stop());
beforeEach(() => {
  model.requests.length = 0;
  model.script = () => ({ text: "Seen." });
});

const attaching = (...files: string[]): Message => ({ role: "user", text: "Look.", files });
const answer: Message = { role: "assistant", parts: [{ type: "text", text: "Seen." }] };
const imagesIn = ({ text }: ModelRequest) => text.split("data:image/png").length - 1;

test("a long conversation sends few images, reads each once, and mostly extends the last request", async () => {
  const names = Array.from({ length: 18 }, (_, index) => `${index}.png`);
  const { blobs, files, opened } = storeOf(Object.fromEntries(names.map((name) => [name, PNG])));
  const step = stepper(model.config, { blobs });
  const history: Message[] = [];

  for (const name of names) {
    history.push(attaching(name));
    expect(await step({ history: [...history], files })).not.toHaveProperty("unseenImages");
    history.push(answer);
  }

  expect(model.requests.map(imagesIn)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 5, 6, 7, 8, 9, 10, 5, 6]);
  expect(model.requests.at(-1)!.text).toMatch(/cannot see the image \W+0\.png.*use read_file/);
  expect(opened).toEqual(names);
});

test.each([
  ["images: false", PNG, { images: false }],
  ["over 3.75 MB", Buffer.concat([PNG, Buffer.alloc(4e6)]), {}],
  ["8000 pixels", pngOf(8001), {}],
  ["not a PNG, JPEG", Buffer.from("no picture"), {}],
])("the model and people are told: %s", async (why, bytes, settings) => {
  const { blobs, files } = storeOf({ "a.png": bytes });

  const outcome = await stepper(
    { ...model.config, ...settings },
    { blobs },
  )({ history: [attaching("a.png")], files });

  expect(outcome.unseenImages).toEqual([{ name: "a.png", why: expect.stringContaining(why) }]);
  expect(model.requests.map(imagesIn)).toEqual([0]);
  expect(model.requests[0]!.text).toContain(why);
});

test.each([
  [400, "unknown variant, expected text"],
  [404, "No endpoints found that support image input"],
  [413, "Request entity too large"],
  [500, "image input is not supported"],
])("after a refusal with %i the step goes on without the image", async (status, message) => {
  model.script = (request) => (imagesIn(request) ? { error: { status, message } } : { text: "Blind." });
  const { blobs, files } = storeOf({ "a.png": PNG });

  const outcome = await stepper(model.config, { blobs })({ history: [attaching("a.png")], files });

  expect(outcome).toMatchObject({ kind: "reply", unseenImages: [{ name: "a.png" }] });
});

test("one refused image does not cost the earlier ones, and a busy model is not taken to refuse", async () => {
  const { blobs, files } = storeOf({ "a.png": PNG, "b.png": PNG });
  const step = () =>
    stepper(model.config, { blobs })({ history: [attaching("a.png"), answer, attaching("b.png")], files });

  model.script = replies({ error: { status: 400 } }, { text: "Seen." });
  expect((await step()).unseenImages).toMatchObject([{ name: "b.png" }]);
  model.script = replies({ error: { status: 529 } }, { text: "Seen." });
  expect(await step()).toMatchObject({ kind: "error", isBusy: true });
  expect(model.requests.map(imagesIn)).toEqual([2, 1, 2]);
});

test("attachments and a tool's images reach the model and not the log, and a refusal is told once", async () => {
  const data = PNG.toString("base64");
  const reply = { content: [{ type: "image", mimeType: "image/png", data: pngOf(3).toString("base64") }] };
  const inputSchema = { type: "object", properties: { reply: { type: "object" } } };
  const product = await startTestProduct({
    config: { mcpServers: { web: looseServer([{ name: "shoot", inputSchema }]) } },
    workflows: { look: { tasks: { work: { agent: { prompt: "Look.", tools: ["web.shoot"] } } } } },
    model: replies(
      use("read_file", { name: "Graph.PNG" }),
      use("web__shoot", { reply }),
      { error: { status: 400 } },
      use("list_files"),
      finish(),
    ),
  });
  onTestFinished(product.stop);
  const initiator = product.slack.as("initiator");

  await initiator.say("@threadrun look", { files: [{ name: "graph.png", content: PNG }] });
  await initiator.click("Approve");
  await initiator.waitForMessage("Completed");

  expect(product.model.requests.map(imagesIn)).toEqual([1, 2, 3, 2, 2]);
  await initiator.waitForMessage(/cannot see "web.shoot-c1.png": the model refused it/);
  expect(initiator.sees().match(/the model refused it/g)).toHaveLength(1);
  const log = JSON.stringify(await product.database.connection.collection("commits").find().toArray());
  expect(log).toContain("graph.png");
  expect(log).not.toContain(data);
});
