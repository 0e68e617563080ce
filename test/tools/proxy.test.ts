// Nothing listens on 127.0.0.2. The proxy alone knows that it stands for 127.0.0.1, so what gets there used it.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startPlayground } from "../../playground/index.js";
import { installedApp } from "../../src/manifest.js";
import { httpApi, toolsOfProject } from "../support/http-api.js";
import { httpServer } from "../support/mcp.js";
import { finish, replies, startModel, use } from "../support/model.js";
import { startTestProduct } from "../support/product.js";
import { looseServer } from "./loose.js";

const far = (text: string) => text.replaceAll("127.0.0.1", "127.0.0.2");

async function startProxy() {
  const lines: string[] = [];
  const sockets = new Set<Socket>();
  const server = createServer((client) => {
    let upstream: Socket | undefined;
    sockets.add(client.setEncoding("latin1").on("error", () => {}));
    client.on("close", () => upstream?.destroy());
    client.on("data", (chunk: string) => {
      const [line, port] = /^[A-Z]+ (?:http:\/\/)?127\.0\.0\.2:(\d+)\S*/.exec(chunk) ?? [];
      if (line) lines.push(line.replace(/ \S*:\d+/, " "));
      if (line?.startsWith("CONNECT")) return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      upstream ??= connect(Number(port), "127.0.0.1")
        .setEncoding("latin1")
        .on("data", (answer: string) => client.write(far(answer), "latin1"))
        .on("close", () => client.end())
        .on("error", () => {});
      const direct = chunk.replace(/^([A-Z]+) http:\/\/[^/]+/, "$1 ").replaceAll("127.0.0.2", "127.0.0.1");
      upstream.write(direct, "latin1");
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { lines, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const getting = (url: string) => ({ url, tools: { get: "GET /a", add: "POST /a" } });

test("servers are reached through the proxy, but not this machine or what NO_PROXY names", async () => {
  const [proxy, api, ops] = [await startProxy(), await httpApi(), await httpServer()];
  onTestFinished(ops.stop);
  const config = {
    httpServers: {
      far: getting(far(api.url)),
      near: getting(api.url),
      tls: getting(far(api.url).replace("http", "https")),
    },
    mcpServers: { ops: { url: far(ops.config.url) }, own: { ...looseServer([]), session: "shared" } },
  };
  const env = { http_proxy: proxy.address, HTTPS_PROXY: `http://me:proxy-password@${proxy.address}` };
  const tools = await toolsOfProject(config, {}, env);
  const excepted = await toolsOfProject(config, {}, { ...env, NO_PROXY: "example.com, 127.0.0.2" });

  expect((await tools.call("far.get")).kind).toBe("result");
  expect((await tools.call("near.add")).kind).toBe("result");
  expect(await tools.call("tls.add")).toEqual({ kind: "unsent", text: expect.stringContaining("403") });
  expect((await excepted.call("far.add")).text).toContain("ECONNREFUSED");
  expect(proxy.lines).toEqual(["GET /a", "CONNECT "]);
  expect((await tools.call("ops.lookup", { target: "db" })).kind).toBe("result");
  expect((await tools.call("own.env")).output.env).toMatchObject({
    HTTP_PROXY: `http://${proxy.address}`,
    https_proxy: `http://me:[redacted:env.HTTPS_PROXY]@${proxy.address}`,
    NO_PROXY: "localhost,127.0.0.1,[::1]",
  });
});

test("a proxy's address that cannot be used is refused", async () => {
  await expect(toolsOfProject({}, {}, { HTTPS_PROXY: "ftp://127.0.0.1" })).rejects.toThrow(
    "HTTPS_PROXY is not",
  );
});

test("Slack's API, socket, files and response URLs, and the model, all go through the proxy", async () => {
  const proxy = await startProxy();
  const slack = await startPlayground({
    ...installedApp({ runCommand: "/run", runsCommand: "/runs" }),
    rateLimits: false,
  });
  const model = await startModel(
    replies(
      use("read_file", { name: "disk.log" }),
      use("write_file", { name: "out.txt", content: "Done" }),
      finish(),
    ),
  );
  const { SLACK_API_URL, ...tokens } = slack.env("socket");
  const product = await startTestProduct({
    spawn: true,
    env: { ...tokens, SLACK_API_URL: far(SLACK_API_URL!), HTTP_PROXY: proxy.address },
    config: { models: { default: JSON.parse(far(JSON.stringify(model.config))) } },
    workflows: { read: { tasks: { work: { agent: { prompt: "Read the file." } } } } },
  });
  onTestFinished(async () => {
    await product.stop();
    await Promise.all([slack.close(), model.stop()]);
  });
  await slack.waitForSockets(1);
  const initiator = slack.as("initiator");

  await initiator.say("@threadrun read", { files: [{ name: "disk.log", content: "No space left" }] });
  await product.reaches(await product.newestRun(), "completed");
  // An answer that is too late for the acknowledgement goes to the response URL.
  slack.faults.always("users.info", { delayMs: 3000 });
  await slack.as("approver").command("/run nothing");

  expect(model.requests.at(-1)!.text).toContain("No space left");
  await expect
    .poll(() => slack.messages().flatMap(({ files = [] }) => files.map(({ name }) => name)))
    .toContain("out.txt");
  for (const start of ["GET /link", "GET /files", "POST /upload", "POST /respond", "POST /v1/chat"])
    await expect.poll(() => proxy.lines.join("\n")).toContain(start);
});
