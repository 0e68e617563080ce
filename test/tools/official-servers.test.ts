import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { writeFolder } from "../support/folder.js";
import { toolsOver } from "../support/mcp-tools.js";

const programOf = (name: string) =>
  createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);

// The server has no setting for its address, and would listen on every interface.
const onLoopback = `data:text/javascript,
  import { Server } from "node:http";
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
  };`;

describe.each(["stdio", "HTTP", "SSE"])("server-everything over %s", (transport) => {
  let tools: ReturnType<typeof toolsOver>;
  let child: ReturnType<typeof spawn> | undefined;

  beforeAll(async () => {
    let all: object = { command: process.execPath, args: [programOf("everything"), "stdio"], env: {} };
    if (transport !== "stdio") {
      const [mode, path] = transport === "SSE" ? ["sse", "sse"] : ["streamableHttp", "mcp"];
      const args = ["--import", onLoopback, programOf("everything"), mode];
      child = spawn(process.execPath, args, { env: {}, stdio: ["ignore", "ignore", "ignore", "ipc"] });
      all = { url: `http://127.0.0.1:${(await once(child, "message"))[0]}/${path}`, headers: {} };
    }
    tools = toolsOver({ all });
    await tools.warmUp();
  });
  afterAll(async () => {
    await tools.close();
    child?.kill();
  });

  test("results of every kind become text or data", async () => {
    expect((await tools.call("all.get-sum", { a: 2, b: 3 })).output.text).toContain("5");
    expect((await tools.call("all.get-tiny-image")).output.text).toContain("[image/png file]");
    expect((await tools.call("all.get-resource-links", { count: 1 })).output.text).toContain("[link to ");
    expect(await tools.call("all.get-structured-content", { location: "Chicago" })).toEqual({
      kind: "result",
      output: expect.objectContaining({ temperature: expect.any(Number) }),
    });
  });

  test.runIf(transport === "HTTP")("a tool that runs only as a task gives its result", async () => {
    const { output } = await tools.call("all.simulate-research-query", { topic: "tides" });

    expect(output.text).toContain("Research Report: tides");
  });

  test("its form is answered, by a marked call only", async () => {
    const ask = async () => ({ action: "accept" as const, content: { name: "Initiator" } });

    expect((await tools.call("all.trigger-elicitation-request", {}, { ask })).output.text).toContain(
      "Initiator",
    );
    expect(await tools.call("all.trigger-elicitation-request")).toMatchObject({
      kind: "error",
      text: expect.stringContaining("elicits"),
    });
  });

  test("a call refused until a page is visited goes on only if that is accepted", async () => {
    const args = { url: "https://login.example/start", errorPath: true };
    const call = (more = {}) => tools.call("all.trigger-url-elicitation", args, { ask, ...more });
    const ask = vi.fn(async () => ({ action: "accept" as const }));

    const { questions } = await call();
    const answering = (action: string) => ({
      resume: { answers: { [Object.keys(questions)[0]!]: { action } } },
    });

    expect(Object.values(questions)).toEqual([
      { message: expect.any(String), url: expect.stringMatching(/^https:/) },
    ]);
    expect(await call(answering("decline"))).toMatchObject({ kind: "error" });
    expect(await call(answering("accept"))).toMatchObject({ kind: "result" });
  });

  test.runIf(transport === "SSE")("a call whose stream is lost is unknown at once", async () => {
    const cutOff = tools.call(
      "all.trigger-long-running-operation",
      { duration: 3600 },
      { timeout: 3_600_000 },
    );
    await tools.call("all.get-sum", { a: 1, b: 1 });
    child!.kill();

    expect((await cutOff).kind).toBe("unknown");
    expect((await tools.call("all.get-sum", { a: 1, b: 1 })).kind).toBe("unsent");
  });
});

test("server-filesystem does real work in the project folder", async () => {
  const dir = writeFolder({});
  const tools = toolsOver(
    { files: { command: process.execPath, args: [programOf("filesystem"), "."], env: {} } },
    { dir },
  );
  onTestFinished(() => tools.close());

  const offered = await tools.list("default", "files");
  await tools.call("files.write_file", { path: "note.txt", content: "Grüße" });

  expect([offered.get("read_text_file")?.risk, offered.get("write_file")?.risk]).toEqual([
    "read",
    "destructive",
  ]);
  expect(readFileSync(join(dir, "note.txt"), "utf8")).toBe("Grüße");
  expect(await tools.call("files.read_text_file", { path: "note.txt" })).toEqual({
    kind: "result",
    output: { content: "Grüße" },
  });
  expect(await tools.call("files.read_text_file", { path: "missing.txt" })).toMatchObject({ kind: "error" });
});
