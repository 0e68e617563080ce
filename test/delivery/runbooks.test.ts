import { afterAll, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, call } from "./support.js";

const hosts = Array.from({ length: 60 }, (_, index) => ({ name: `web-${index + 1}` }));
let product: TestProduct;

beforeAll(async () => {
  const restart = call("apply", { target: "${{ item.name }}" });
  const roll = { each: { in: hosts, parallel: 5, tasks: { restart } }, show: [{ table: hosts }] };
  const outputs = { patched: "${{ size(tasks.roll.output.items) }}" };
  product = await startTestProduct({ workflows: { patch: { tasks: { roll }, outputs } } });
});
afterAll(() => product?.stop());

test("a list costs few posts, its table comes as a file, and the API pages through its tasks", async () => {
  const { run, shows, messages, caughtUp } = await begin(product, "patch");
  await shows("patched: 60");
  await caughtUp();

  const file = await until(() => messages().flatMap(({ files = [] }) => files)[0]);
  expect(product.slack.fileBytes(file.id).toString()).toBe(
    `name\n${hosts.map(({ name }) => `${name}\n`).join("")}`,
  );
  expect(messages()).toHaveLength(4);
  expect(textOf(messages()[0]!.blocks)).toContain("60 of 60 items done");
  expect(product.slack.violations).toEqual([]);

  const get = async (path: string) =>
    (await product.api(people.initiator, "GET", `/runs/${run}${path}`)).body;
  expect(await get("")).toMatchObject({
    outputs: { patched: 60 },
    tasks: [{ id: "roll", items: { total: 60, completed: 60, failed: 0 } }],
  });
  const first = await get("/parts");
  const second = await get(`/parts?cursor=${first.next}`);
  expect([first.tasks.length, second.next]).toEqual([50, null]);
  expect([...first.tasks, ...second.tasks].map(({ id }) => id)).toEqual(
    hosts.map((_, at) => `roll[${at}].restart`),
  );
  expect(await get("/parts?status=failed")).toEqual({ tasks: [], next: null });
  expect((await product.api(people.guest, "GET", `/runs/${run}/parts`)).body).not.toHaveProperty("tasks");
});
