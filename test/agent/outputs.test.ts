import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { withinLimit } from "../../engine/runtime/overflow.js";
import { agent, use as part, World } from "../rules/world.js";
import { finish, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";

const logOf = (lines: number) =>
  `${Array.from({ length: lines }, (_, index) => `"GET /${index}" took 12 ms é`).join("\n")}\n\`\`\`\nFATAL disk full`;

const report = { agent: { prompt: "Report.", output: { text: { type: "string" } } } };
const reported = (text: string) =>
  use("finish_task", { outcome: "completed", summary: "Here.", output: { text } });

let product: TestProduct;

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      agent: { tasks: { logs: report, next: { needs: ["logs"], agent: { prompt: "Explain." } } } },
      reviewer: {
        tasks: { logs: report, next: { needs: ["logs"], approval: { agent: { prompt: "Explain." } } } },
      },
    },
  });
});
afterAll(() => product.stop());

const ending = (workflow: string) =>
  workflow === "agent" ? finish("Done.") : use("give_verdict", { verdict: "approve" });

/** Runs the workflow with a model that follows every page of `tool`. */
async function read(workflow: string, log: string, tool?: string, input = {}) {
  let briefing = "";
  const pages: string[] = [];
  product.model.script = ({ messages }) => {
    const { role, content } = messages.at(-1);
    if (role === "user" && !content.includes("Explain.")) return reported(log);
    if (role === "user") {
      briefing = content;
      return tool ? use(tool, input) : ending(workflow);
    }
    const [note, offset, to] = /\n\n\[[^\n]*Read on with offset (\d+)(?:, to (\d+))?[^\n]*\]$/.exec(
      content,
    ) ?? [""];
    pages.push(content.slice(0, content.length - note.length));
    return note
      ? use(tool!, { ...input, offset: Number(offset), ...(to && { to: Number(to) }) })
      : ending(workflow);
  };
  await product.reaches(await product.start(workflow), "completed");
  return { briefing, pages };
}

test.each(["agent", "reviewer"])(
  "the %s is given a long output whole, in a frame that it cannot close",
  async (who) => {
    const { briefing } = await read(who, logOf(1500));

    expect(briefing).toContain(`Output:\n\`\`\`\`\n${logOf(1500)}\n\`\`\`\`\n`);
  },
);

test.each(["agent", "reviewer"])("the %s reads a very long output as a file", async (who) => {
  const { briefing, pages } = await read(who, logOf(2500), "read_file", { name: "outputs/logs" });

  expect(briefing).toContain('It is the file "outputs/logs"');
  expect(briefing).not.toContain("FATAL");
  expect(pages.join("")).toBe(logOf(2500));
});

test("list_tasks names the file of an output that it has no room for", async () => {
  const { pages } = await read("agent", logOf(1500), "list_tasks");

  expect(pages).toEqual([expect.stringContaining('It is the file "outputs/logs"')]);
});

test("read_history pages through a message that is longer than a page", async () => {
  const { pages } = await read("agent", logOf(1500), "read_history", { query: "Explain." });

  expect(pages).toHaveLength(2);
  expect(pages.join("")).toContain(logOf(1500));
});

test("a tool's long error is kept whole, as a file", async () => {
  const stored: string[] = [];
  const blobs = { put: async (_: string, bytes: Buffer) => ({ id: "b", size: stored.push(String(bytes)) }) };
  const world = new World({ tasks: { work: agent({ tools: ["ops.lookup"] }) } });
  world.reply(part("ops__lookup", { target: "db" }));

  const error = { kind: "error", text: logOf(1500) } as const;
  world.endCall(await withinLimit(blobs as any, "run", error, 50_000, pino({ enabled: false })));

  expect(stored).toEqual([logOf(1500)]);
  expect([...world.state.files.keys()]).toEqual(["ops.lookup-c1.txt"]);
  expect(world.heard()).toContain("ops.lookup-c1.txt");
});
