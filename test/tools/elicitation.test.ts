import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { toolsOver } from "../support/mcp-tools.js";
import { stdioServer } from "../support/mcp.js";
import { until } from "../support/wait.js";

const allow = { action: "accept", content: { consent: "Allow" } } as const;
const advice = expect.stringContaining("elicits: true");

describe("a server that holds the call open", () => {
  const ops = stdioServer({ legacy: true });
  const tools = toolsOver({ ops: ops.config }, { secrets: ["hidden-vault"] });
  afterAll(() => tools.close());

  test("each question reaches its own call, and an unmarked call's reaches nobody", async () => {
    const asked: Record<string, string[]> = { left: [], right: [] };
    const marked = (run: string) =>
      tools.call(
        "ops.unlock",
        { target: run },
        {
          run,
          async ask({ message }) {
            asked[run]!.push(message);
            await until(() => Object.values(asked).flat().length >= 2);
            await (unmarked ??= tools.call("ops.unlock", { target: "stranger" }));
            return allow;
          },
        },
      );
    let unmarked: Promise<unknown> | undefined;

    const outcomes = await Promise.all([marked("left"), marked("right")]);

    expect(asked).toEqual({ left: ["May I unlock left?"], right: ["May I unlock right?"] });
    expect(outcomes.map(({ output }) => output.target)).toEqual(["left", "right"]);
    expect(await unmarked).toEqual({ kind: "error", text: advice });
  });

  test("an unmarked call's question does not fail the calls beside it", async () => {
    const beside = tools.call("ops.apply", { target: "db", delayMs: 500 });

    expect(await tools.call("ops.unlock", { target: "db" })).toEqual({ kind: "error", text: advice });
    expect(await beside).toMatchObject({ kind: "result" });
  });

  test("the timeout stands still while the person thinks", async () => {
    const ask = vi.fn(() => sleep(1500, allow));

    const outcome = await tools.call(
      "ops.unlock",
      { target: "hidden-vault" },
      { run: "left", timeout: 1200, ask },
    );

    expect(outcome.kind).toBe("result");
    expect(ask).toHaveBeenCalledWith({
      message: "May I unlock [redacted:env.OPS_TOKEN]?",
      schema: expect.any(Object),
    });
  });

  test("a question that comes after its call timed out does not reach the next call", async () => {
    const ask = vi.fn(async () => allow);

    const late = await tools.call(
      "ops.unlock",
      { target: "late", delayMs: 300 },
      { run: "right", timeout: 50, ask },
    );
    const next = await tools.call("ops.lookup", { target: "next", delayMs: 500 }, { run: "right", ask });

    expect(late).toEqual({ kind: "unknown", text: expect.stringContaining("no answer came") });
    expect(next.kind).toBe("result");
    expect(ask).not.toHaveBeenCalled();
  });

  test("a page to visit is passed on, and so is a refusal", async () => {
    const ask = vi.fn(async () => ({ action: "decline" as const }));

    expect(await tools.call("ops.authorize", { target: "wiki" }, { run: "left", ask })).toMatchObject({
      kind: "error",
    });
    expect(ask).toHaveBeenCalledWith({ message: "Sign in to wiki.", url: "https://login.example/wiki" });
    expect(ops.calls("answer")).toContainEqual({ target: "wiki", action: "decline" });
  });
});

test("a call that ended with questions is continued by another process, on a restarted server", async () => {
  const ops = stdioServer();
  const ask = vi.fn();
  const [before, after] = [toolsOver({ ops: ops.config }), toolsOver({ ops: ops.config })];
  onTestFinished(() => after.close());

  const unmarked = await before.call("ops.unlock", { target: "vault" });
  const { questions, state } = await before.call("ops.unlock", { target: "vault" }, { ask });
  await before.close();
  const outcome = await after.call(
    "ops.unlock",
    { target: "vault" },
    { ask, resume: { answers: { consent: allow }, state } },
  );

  expect(unmarked).toEqual({ kind: "error", text: advice });
  expect(questions.consent).toMatchObject({
    message: "May I unlock vault?",
    schema: { required: ["consent"] },
  });
  expect(outcome).toEqual({ kind: "result", output: { target: "vault", consent: "Allow" } });
  expect(ask).not.toHaveBeenCalled();
});
