// The API as standard clients use it.
import { EventSource } from "eventsource";
import { OpenAPIClientAxios } from "openapi-client-axios";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const { initiator } = people;
const headers = { authorization: `Bearer ${tokenOf(initiator)}` };

let product: TestProduct;

beforeAll(async () => {
  const tasks = { greet: { say: "Hello" }, hold: { needs: ["greet"], wait: { for: "1h" } } };
  product = await startTestProduct({ workflows: { hold: { tasks } } });
});
afterAll(() => product?.stop());

test("a client generated from the OpenAPI document drives a run", async () => {
  const definition = (await product.api(initiator, "GET", "/openapi.json")).body;
  const axiosConfigDefaults = { baseURL: product.url, headers, proxy: false as const };
  const client = await new OpenAPIClientAxios({ definition, axiosConfigDefaults }).init();

  const { id } = (
    await client.startRun!({ "idempotency-key": "generated" }, { workflow: "hold", channel: CHANNEL })
  ).data;
  await until(async () => (await client.getRun!({ id })).data.status === "scheduled");
  expect((await client.listRuns!({ status: "scheduled" })).data.runs).toMatchObject([{ id }]);
  await client.cancelRun!({ id });

  expect((await client.listEvents!({ id })).data.events.at(-1).type).toBe("run_finished");
  expect((await client.deleteRun!({ id })).status).toBe(204);
});

test("an event stream resumes on another process, missing and repeating nothing, and ends with the run", async () => {
  const run = await product.start("hold");
  const streamed: unknown[] = [];
  const source = new EventSource(`http://127.0.0.1/api/runs/${run}/events`, {
    fetch: (url, init) =>
      fetch(product.url + new URL(url).pathname, { ...init, headers: { ...init.headers, ...headers } }),
  });
  onTestFinished(() => source.close());
  source.onmessage = ({ data }) => streamed.push(JSON.parse(data));
  await until(() => streamed.length > 0);

  const first = product.servers[0]!;
  await product.serve();
  await first.stop();
  await product.api(initiator, "POST", `/runs/${run}/cancel`);

  await until(() => source.readyState === source.CLOSED);
  const { events } = (await product.api(initiator, "GET", `/runs/${run}/events`)).body;
  expect(streamed).toEqual(events);
  expect(
    (await product.api(initiator, "GET", `/runs/${run}/events?after=${events[1].id}`)).body.events,
  ).toEqual(events.slice(2));
});
