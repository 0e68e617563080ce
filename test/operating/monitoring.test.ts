import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { finish, replies, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const exported: { url?: string; key?: unknown; body: Buffer }[] = [];
const collector = createServer(async (request, response) => {
  exported.push({ url: request.url, key: request.headers["x-key"], body: await buffer(request) });
  response.end();
});

let product: TestProduct;
let worked: string;
let waiting: string;

const metrics = async () =>
  (
    await fetch(`${product.url}/metrics`, { headers: { authorization: `Bearer ${tokenOf(people.admin)}` } })
  ).text();

beforeAll(async () => {
  await once(collector.listen(0, "127.0.0.1"), "listening");
  product = await startTestProduct({
    workflows: {
      work: {
        tasks: {
          look: { agent: { prompt: "A private prompt.", tools: ["ops.lookup"] } },
          fail: { needs: ["look"], call: { tool: "ops.broken", with: { target: "private-target" } } },
        },
      },
      gated: { tasks: { review: { approval: { approvers: { users: [people.approver] } } } } },
    },
    model: replies(use("ops__lookup", { target: "private-target" }), finish()),
    config: { limits: { retention: "2s" } },
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}/`,
      OTEL_EXPORTER_OTLP_HEADERS: "x-key=collector-key",
    },
  });
  waiting = await product.start("gated");
  worked = await product.start("work");
});
afterAll(async () => {
  await product.stop();
  collector.close();
});

test("retention deletes finished runs only, and no counter falls", async () => {
  await until(async () => (await product.api(people.admin, "GET", `/runs/${worked}`)).status === 404);

  await product.reaches(waiting, "awaiting_approval");
  expect((await metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      "threadrun_approvals_pending 1",
      'threadrun_runs_active{workflow="gated",status="awaiting_approval"} 1',
      'threadrun_runs_started_total{workflow="work"} 1',
      'threadrun_runs_failed_total{workflow="work"} 1',
      'threadrun_task_failures_total{workflow="work",kind="tool"} 1',
      'threadrun_tokens_total{workflow="work",type="output"} 20',
    ]),
  );
});

test("spans for the run, its model steps and its tool calls reach the collector, without their content", async () => {
  await product.restart();

  const sent = Buffer.concat(exported.map(({ body }) => body)).toString("latin1");
  expect(exported[0]).toMatchObject({ url: "/v1/traces", key: "collector-key" });
  for (const name of [
    "invoke_workflow work",
    "chat ",
    "execute_tool ops.lookup",
    "execute_tool ops.broken",
    "gen_ai.usage.input_tokens",
    "error.type",
  ]) {
    expect(sent).toContain(name);
  }
  expect(sent).not.toContain("private");
  // In protobuf, a span opens with a 16-byte field, its trace id, and then an 8-byte one.
  const traceIds = Buffer.from(sent, "latin1")
    .toString("hex")
    .match(/(?<=0a10)\w{32}(?=1208)/g);
  expect(traceIds).toEqual(Array.from({ length: 5 }, () => traceIds?.[0]));
});
