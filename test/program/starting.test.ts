import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { STORAGE_FORMAT } from "../../engine/store/database.js";
import { keepPlaygroundOut } from "../../src/database.js";
import { startTestProduct, type TestProduct } from "../support/product.js";

let product: TestProduct;

beforeAll(async () => {
  product = await startTestProduct({ workflows: { greet: { tasks: { greet: { say: "Hello there" } } } } });
});
afterAll(() => product?.stop());

test("a server starts while Slack is down, and works once it is back", async () => {
  product.slack.faults.hook = () => "server_error";

  const { url } = await product.restart();

  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  await expect.poll(product.log).toMatch(/Slack cannot be used yet.*HTTP 503/);
  await expect(product.start("greet")).rejects.toThrow(/503: .*Slack/);
  product.slack.faults.clear();
  await product.reaches(await product.start("greet"), "completed");
  await product.slack.as("initiator").waitForMessage("Hello there");
});

test("a server whose port is taken says so, and publishes nothing", async () => {
  product.write({
    "workflows/new.yml": { name: "new", description: "New", tasks: { greet: { say: "Hello" } } },
  });
  product.env.PORT = new URL(product.url).port;
  onTestFinished(() => void (product.env.PORT = "0"));

  await expect(product.serve()).rejects.toThrow(/Port \d+ is already in use\. .* set PORT/);

  expect(await product.engine.library.current("new")).toBeUndefined();
});

test("the playground is kept out of a database that has served a workspace", async () => {
  await expect(keepPlaygroundOut(product.database, "dev")).rejects.toThrow(/must not touch real runs/);
});

test("a database in a newer storage format is refused", async () => {
  await product.database.settings.updateOne({ _id: "settings" }, { format: STORAGE_FORMAT + 1 });

  await expect(product.serve()).rejects.toThrow(/storage format .* Upgrade Threadrun/);
});
