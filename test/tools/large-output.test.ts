import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestProduct, type TestProduct } from "../support/product.js";

let product: TestProduct;

const read = { call: { tool: "ops.huge", with: { target: "log", amount: 1_100_000 } } };
const write = (target: string) => ({ needs: ["read"], call: { tool: "ops.apply", with: { target } } });

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      checked: { tasks: { read: { ...read, check: "!has(output.text)" }, write: write("checked") } },
      guarded: { tasks: { read, write: write('${{ has(tasks.read.output.text) ? "some" : "none" }}') } },
      unread: { tasks: { read, write: write("unread") } },
    },
  });
});
afterAll(() => product?.stop());

test.each(["checked", "guarded"])(
  "a result too large to read does not pass for an empty one: %s",
  async (name) => {
    const run = await product.start(name);
    await product.reaches(run, "failed");

    const { failure } = (await product.engine.read(run))!.tasks.get("read")!;
    expect(failure?.message).toContain("over the limit of a million characters");
    expect(product.mcp.calls("apply")).toEqual([]);
  },
);

test("a result too large to read does no harm where no expression reads it", async () => {
  await product.reaches(await product.start("unread"), "completed");
  expect(product.mcp.calls("apply")).toEqual([{ target: "unread" }]);
});
