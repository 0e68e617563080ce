import { realpathSync } from "node:fs";
import { McpServer, Server } from "@modelcontextprotocol/server";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { writeFolder } from "../support/folder.js";
import { toolsOver } from "../support/mcp-tools.js";
import { stdioServer } from "../support/mcp.js";

const SECRET = "tok/en+5f3a 9c";
const dir = realpathSync(writeFolder({}));
process.env.NOT_FOR_SERVERS = "kept-to-ourselves";

const ops = stdioServer({ env: { OPS_TOKEN: SECRET } });
const tools = toolsOver(
  { ops: { ...ops.config, risk: { broken: "write" }, idempotent: ["apply"] } },
  { secrets: [SECRET], dir },
);
afterAll(() => tools.close());

describe("discovery", () => {
  test("risk comes from the config, else the annotations, else it is destructive", async () => {
    expect(tools.lookup("default", "ops.lookup")).toBeUndefined();
    await tools.discover("default", "ops.lookup");

    const facts = ["lookup", "apply", "destroy", "broken"].map((name) =>
      tools.lookup("default", `ops.${name}`),
    );

    expect(facts).toMatchObject([
      { risk: "read", isIdempotent: false, inputSchema: { required: ["target"] } },
      { risk: "write", isIdempotent: true },
      { risk: "destructive" },
      { risk: "write" },
    ]);
  });

  test("a misspelt tool or server is named, with a way out", async () => {
    await tools.discover("default", "ops.lokup");

    expect(tools.lookup("default", "ops.lokup")).toEqual({
      unavailable: expect.stringContaining('"lookup"?'),
    });
    expect(tools.lookup("default", "opz.lookup")).toEqual({
      unavailable: expect.stringContaining("mcpServers"),
    });
  });

  test("a tool that the server announces later is picked up", async () => {
    await tools.call("ops.grow", { target: "sprout" });

    await expect.poll(() => tools.lookup("default", "ops.sprout")).toMatchObject({ risk: "read" });
  });

  test("every page of the list is read", async () => {
    tools.register("paged", () => {
      const server = new Server({ name: "paged", version: "1" }, { capabilities: { tools: {} } });
      server.setRequestHandler("tools/list", ({ params }) => ({
        tools: [{ name: params?.cursor ?? "first", description: SECRET, inputSchema: { type: "object" } }],
        nextCursor: params?.cursor ? undefined : "second.part",
      }));
      return server;
    });

    expect([...(await tools.list("default", "paged")).keys()]).toEqual(["first", "second.part"]);
    expect(tools.lookup("default", "paged.second.part")).toMatchObject({
      description: "[redacted:env.OPS_TOKEN]",
    });
  });

  test.each([
    [{ command: "no-such-command", args: [] }, /command or working folder was not found/],
    [{ command: process.execPath, args: ["-e", "console.error('TOKEN is not set')"] }, /TOKEN is not set/],
  ])("a server that does not start says why", async (server, cause) => {
    const broken = toolsOver({ ops: { ...server, env: {} } });
    onTestFinished(() => broken.close());
    await broken.warmUp();

    expect(broken.lookup("default", "ops.lookup")).toEqual({ unavailable: expect.stringMatching(cause) });
    expect(await broken.call("ops.lookup")).toEqual({ kind: "unsent", text: expect.stringMatching(cause) });
  });
});

describe("outcomes", () => {
  test("more calls than the pipe holds each get their own answer, and Node warns of nothing", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    onTestFinished(() => warn.mockRestore());
    const targets = Array.from({ length: 100 }, (_, index) => `${index}.`.padEnd(20_000, "x"));

    const outcomes = await Promise.all(targets.map((target) => tools.call("ops.lookup", { target })));

    expect(outcomes.filter((one, index) => JSON.stringify(one).includes(targets[index]!))).toHaveLength(100);
    expect(warn).not.toHaveBeenCalled();
  });

  test("structured content is the output, else the text", async () => {
    expect(await tools.call("ops.lookup", { target: "db" })).toEqual({
      kind: "result",
      output: { target: "db", state: "healthy" },
    });
    expect(await tools.call("ops.destroy", { target: "db" })).toEqual({
      kind: "result",
      output: { text: "db is gone" },
    });
    expect(await tools.call("ops.broken", { target: "db" })).toEqual({
      kind: "error",
      text: "the target is out of order",
    });
  });

  test("text beside structured content does not hide it from the model", async () => {
    tools.register("both", () => {
      const server = new McpServer({ name: "both", version: "1" });
      server.registerTool("find", {}, () => ({
        content: [{ type: "text", text: "Found one." }],
        structuredContent: { id: 7 },
      }));
      return server;
    });

    expect(await tools.call("both.find")).toEqual({
      kind: "result",
      output: { id: 7 },
      text: 'Found one.\n{"id":7}',
    });
  });

  test("a call that may not leave never reaches the server", async () => {
    const held = await tools.call("ops.apply", { target: "held" }, { maySend: async () => false });
    const stopped = await tools.call("ops.apply", { target: "held" }, { signal: AbortSignal.abort() });
    await tools.call("ops.apply", { target: "free" });

    expect([held.kind, stopped.kind]).toEqual(["withheld", "withheld"]);
    expect(ops.calls("apply")).toEqual([{ target: "free" }]);
  });

  test("a timeout or a stop leaves the outcome unknown", async () => {
    const stop = new AbortController();
    const timedOut = tools.call("ops.slow", { target: "one" }, { timeout: 200 });
    const stopped = tools.call("ops.slow", { target: "two" }, { signal: stop.signal });
    await expect.poll(() => ops.calls("slow")).toHaveLength(2);
    stop.abort();

    expect(await timedOut).toMatchObject({ kind: "unknown", text: expect.stringContaining("within 0.2 s") });
    expect(await stopped).toEqual({ kind: "unknown", text: expect.stringContaining("stopped") });
  });

  test("a timeout of months does not fire at once", async () => {
    const outcome = await tools.call("ops.lookup", { target: "db", delayMs: 20 }, { timeout: 2 ** 33 });

    expect(outcome.kind).toBe("result");
  });

  test("a server that dies in a call is restarted, and the call is not repeated", async () => {
    expect(await tools.call("ops.crash", { target: "db" })).toMatchObject({ kind: "unknown" });
    expect(await tools.call("ops.lookup", { target: "db" })).toMatchObject({ kind: "result" });
    expect(ops.calls("crash")).toHaveLength(1);
  });

  test("a result past the limit is refused, and for a write a person decides", async () => {
    tools.register("big", () => {
      const server = new McpServer({ name: "big", version: "1" });
      server.registerTool("write", {}, () => ({ content: [{ type: "text", text: "é".repeat(5_000_000) }] }));
      return server;
    });
    const text = expect.stringMatching(/ran, but .* limit of 8 MB/);

    expect(await tools.call("ops.huge", { target: "db", amount: 12_000_000 })).toEqual({
      kind: "error",
      text,
    });
    expect(await tools.call("big.write")).toEqual({ kind: "unknown", text });
  });
});

describe("what a server is given", () => {
  test("only its own environment, in the project folder, and no secret comes back", async () => {
    const { output } = await tools.call("ops.env", { target: "OPS_TOKEN" });

    expect(output).toMatchObject({ value: "[redacted:env.OPS_TOKEN]", cwd: dir });
    expect(output.names).not.toContain("NOT_FOR_SERVERS");
    await expect.poll(() => tools.logged.join("")).toContain("OPS_TOKEN is [redacted:env.OPS_TOKEN]");
  });

  test("a server in this process learns whose call it is", async () => {
    tools.register("own", () => {
      const server = new McpServer({ name: "own", version: "1" });
      server.registerTool("whose", {}, ({ mcpReq }) => ({
        content: [],
        structuredContent: { run: mcpReq._meta?.["threadrun/run"] },
      }));
      return server;
    });

    expect(await tools.call("own.whose", {}, { run: "mine" })).toEqual({
      kind: "result",
      output: { run: "mine" },
    });
  });
});
