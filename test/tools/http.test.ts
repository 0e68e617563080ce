import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { toolsOver } from "../support/mcp-tools.js";
import { httpServer } from "../support/mcp.js";

test.each([
  ["with sessions", true],
  ["without sessions", false],
])("a server %s that restarts loses no call and gets none twice", async (_, legacy) => {
  const ops = await httpServer({ legacy });
  const tools = toolsOver({ ops: ops.config });
  onTestFinished(() => tools.close().then(ops.stop));

  const cutOff = tools.call("ops.slow", { target: "db" }, { timeout: 3_600_000 });
  await expect.poll(() => ops.calls("slow")).toHaveLength(1);
  await ops.stop();
  expect(await cutOff).toMatchObject({ kind: "unknown" });

  await ops.start();
  const targets = ["a", "b", "c"];
  const outcomes = await Promise.all(targets.map((target) => tools.call("ops.apply", { target })));
  expect(outcomes.map(({ output }) => output?.target)).toEqual(targets);
  expect(ops.received()).toHaveLength(4);

  await ops.stop();
  const unsent = { kind: "unsent", text: expect.stringContaining("ECONNREFUSED") };
  await expect.poll(() => tools.call("ops.lookup", { target: "db" })).toEqual(unsent);
});

test("behind a proxy, only a refusal counts as unsent", async () => {
  const ops = await httpServer();
  const received: any[] = [];
  const proxy = createServer(async (request, response) => {
    const body: any = await json(request);
    if (body.method === "subscriptions/listen") return response.writeHead(405).end();
    const { "content-length": _, ...headers } = request.headers as Record<string, string>;
    if (body.method === "tools/call") {
      received.push({ headers, meta: body.params._meta });
      return response.writeHead(body.params.arguments.amount).end();
    }
    try {
      const answer = await fetch(ops.config.url, { method: "POST", headers, body: JSON.stringify(body) });
      return response
        .writeHead(answer.status, { "content-type": answer.headers.get("content-type")! })
        .end(await answer.text());
    } catch {
      // The test has ended and stopped the server, while the client was listing its tools again.
      return response.destroy();
    }
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const url = `http://127.0.0.1:${(proxy.address() as any).port}/mcp`;
  const tools = toolsOver({ ops: { url, headers: { Authorization: "Bearer given" } } });
  onTestFinished(() => tools.close().then(ops.stop));
  onTestFinished(() => void proxy.close());

  const kinds = [];
  for (const amount of [401, 429, 408, 500, 502, 504])
    kinds.push((await tools.call("ops.apply", { amount })).kind);

  expect(kinds).toEqual(["unsent", "unsent", "unknown", "unknown", "unknown", "unknown"]);
  expect(received).toHaveLength(6);
  expect(received[0].headers.authorization).toBe("Bearer given");
  expect(received[0].meta).not.toHaveProperty("run");
});

test("an answer far past the limit is cut off, and the next call goes through", async () => {
  const ops = await httpServer();
  const tools = toolsOver({ ops: ops.config });
  onTestFinished(() => tools.close().then(ops.stop));

  const outcome = await tools.call("ops.huge", { target: "log", amount: 70_000_000 });

  expect(outcome).toEqual({ kind: "unknown", text: expect.stringContaining("8 MB") });
  expect(await tools.call("ops.lookup", { target: "db" })).toMatchObject({ kind: "result" });
});
