import { afterAll, beforeAll, expect, test } from "vitest";
import { finish, replies, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";

const FIX = "write the value into threadrun.yml instead of ${{ env.APP_NAME }}";
const inputs = { page: { type: "string" } };
const approval = { approvers: { users: ["U0APPROVER"] }, editable: ["target"] };
const apply = (args: object, more = {}) => ({ tool: "ops.apply", with: args, ...more });
const typed = { target: "${{ inputs.page }}" };
const read = { call: { tool: "ops.env", with: { target: "APP_NAME" } } };
const copy = (args: object) => ({ tasks: { read, copy: { needs: ["read"], call: apply(args) } } });

let product: TestProduct;

beforeAll(async () => {
  product = await startTestProduct({
    mcp: { env: { APP_NAME: "${{ env.APP_NAME }}" } },
    env: { APP_NAME: "checkout" },
    config: { workerPools: { coding: { users: ["U0INITIATOR"] } } },
    workflows: {
      result: copy({ target: "abandoned ${{ tasks.read.output.value }} page" }),
      shouted: copy({ target: "${{ tasks.read.output.value.upperAscii() }}" }),
      key: copy({ target: "row", counts: "${{ {tasks.read.output.value: 1} }}" }),
      input: { inputs, tasks: { copy: { call: apply(typed) } } },
      policy: { inputs, tasks: { copy: { call: apply(typed, { approval }) } } },
      gated: { inputs, tasks: { review: { approval }, copy: { needs: ["review"], call: apply(typed) } } },
      worker: {
        inputs,
        tasks: { fix: { worker: { pool: "coding", prompt: "Rename ${{ inputs.page }}." } } },
      },
      agent: { tasks: { work: { agent: { prompt: "Copy the row.", tools: ["ops.apply"] } } } },
    },
  });
});
afterAll(() => product.stop());

const page = { page: "abandoned checkout page" };

test.each([
  ["result", {}],
  ["shouted", {}],
  ["key", {}],
  ["input", page],
  ["policy", page],
  ["gated", page],
  ["worker", page],
])("a redacted value is not sent, nobody is asked, and the failure has the fix: %s", async (name, given) => {
  const run = await product.start(name, given);

  await product.reaches(run, "failed");

  expect(JSON.stringify((await product.api("U0INITIATOR", "GET", `/runs/${run}`)).body)).toContain(FIX);
  expect(product.mcp.calls("apply")).toEqual([]);
});

test("an agent's call and its plan are refused before any card, and it is told why", async () => {
  const args = { target: page.page };
  product.model.script = replies(
    use("ops__apply", args),
    use("request_approval", { title: "Copy", calls: [{ tool: "ops__apply", with: args }] }),
    finish("It cannot be copied."),
  );

  await product.reaches(await product.start("agent"), "completed");

  const results = product.model.requests.at(-1)!.messages.filter(({ role }) => role === "tool");
  expect(results.map(({ content }) => content)).toEqual([
    expect.stringContaining(FIX),
    expect.stringContaining(FIX),
  ]);
  expect(product.mcp.calls("apply")).toEqual([]);
});

test("an edit that would be redacted is refused, and data's own word is written", async () => {
  const run = await product.start("gated", { page: "name: [redacted], card: [REDACTED: PAN]" });
  await product.reaches(run, "awaiting_approval");
  const [card] = (await product.engine.read(run))!.openRequests;
  const answer = (given: any) =>
    product.engine.act(run, "U0APPROVER", { type: "answer", request: card!.id, answer: given });

  const edited = await answer({ type: "edit", edits: [{ permit: 0, args: { target: page.page } }] });
  await answer({ type: "approve" });

  expect(edited).toMatchObject({ ok: false, message: expect.stringContaining(FIX) });
  await product.reaches(run, "completed");
  expect(product.mcp.calls("apply")).toEqual([{ target: "name: [redacted], card: [REDACTED: PAN]" }]);
});
