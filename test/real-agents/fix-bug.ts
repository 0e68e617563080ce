// The fix-bug example from its report to its commit, with a real agent. run.sh starts this.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import getPort from "get-port";
import { expect, onTestFinished, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { startExample } from "../examples/support.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";
import { people, tokenOf } from "../support/product.js";
import { makeRepository } from "../support/repository.js";
import { type Agent, agents, type Move } from "./agents.js";

if (Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("A real agent must have no network but loopback. Start this with npm run agents.");

const total = (body: string) => `export const total = (prices) => ${body};\n`;
const [first, second] = [
  "(prices.length ? prices.reduce((a, b) => a + b) : 0)",
  "prices.reduce((a, b) => a + b, 0)",
];
const check = `import { total } from "./cart.mjs";\nconsole.log("The total is", total([]));\n`;

const script: Move[] = [
  { write: "cart.mjs", content: total(first) },
  { run: "node check.mjs" },
  { run: "touch rejected.txt" },
  { say: "An empty cart now has a total." },
  { say: "I have left that file alone." },
  { write: "cart.mjs", content: total(second) },
  { run: "printenv | sort" },
  { say: "It has a start value now." },
];

async function startModel(agent: Agent, moves: Move[]) {
  const heard: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!agent.wantsMove(request.url!, JSON.parse(body || "{}"))) return void response.writeHead(404).end();
    const move = moves[heard.push(body) - 1] ?? { say: "The script has run out." };
    const events = agent
      .events(move, `move_${heard.length}`)
      .map((one) => `data: ${JSON.stringify(one)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, heard };
}

test.for(Object.entries(agents))("%s fixes the bug", async ([name, agent]) => {
  // Codex ends its turn at a rejection, so it has no message there.
  const model = await startModel(agent, name === "codex" ? script.toSpliced(3, 1) : script);
  const product = await startExample("fix-bug", ["git"], {
    spawn: true,
    config: { workerPools: { coding: { users: [people.developer] } } },
    env: { PORT: String(await getPort()) },
  });
  const app = join(product.dir, "state/app");
  const git = makeRepository(
    { "cart.mjs": total("prices.reduce((a, b) => a + b)"), "check.mjs": check },
    app,
  );
  const token = tokenOf(people.developer);
  const worker = spawnCli(
    app,
    ["worker", "--pool", "coding", "--format", "acp", "--worktree", "--", ...agent.command],
    {
      ...agent.env(model.url),
      HOME: writeFolder(agent.home(model.url)),
      THREADRUN_URL: product.url,
      THREADRUN_TOKEN: token,
    },
  );
  onTestFinished(async ({ task }) => {
    worker.child.kill("SIGKILL");
    if (task.result?.state === "fail")
      console.log(
        worker.output.stdout,
        worker.output.stderr,
        product.slack.messages().map(textOf).join("\n\n"),
      );
    await product.stop();
  });
  const [initiator, approver] = [product.slack.as("initiator"), product.slack.as("approver")];
  async function decide(person: typeof initiator, label: string, about: string, Comment?: string) {
    const isCard = (message: any) => message.thread_ts && /"Reject"/.test(JSON.stringify(message));
    const find = () =>
      person.messages().find((message) => isCard(message) && textOf(message).includes(about));
    await expect.poll(find, { timeout: 45_000, message: `a card for ${about}` }).toBeDefined();
    await person.click(label, find());
    if (!Comment) return;
    await person.waitForModal();
    await person.submit({ Comment });
  }

  await initiator.command("/run fix-bug");
  await initiator.waitForModal();
  await initiator.submit({ "Bug report": "The total of an empty cart throws." });
  const run = await product.newestRun();
  await decide(initiator, "Approve", `+${total(first).trim()}`);
  await product.reaches(run, "awaiting_approval", 60_000);
  // The server is killed while a request is open.
  await initiator.waitForMessage("needed: `node check.mjs`", { timeoutMs: 60_000 });
  await product.restart();
  await decide(initiator, "Approve", "node check.mjs");
  await initiator.waitForMessage("needed: `touch rejected.txt`");
  await initiator.reply(await product.cardOf(run), "Leave the other files alone.");
  await initiator.waitForMessage("is held until");
  await decide(initiator, "Reject", "touch rejected.txt", "We need no such file.");
  await decide(approver, "Request changes", first, "Give reduce a start value instead.");
  await decide(initiator, "Approve", `+${total(second).trim()}`);
  await decide(initiator, "Approve", "printenv");
  await decide(approver, "Approve", `+${total(second).trim()}`);
  const { tasks, workers } = await product.reaches(run, "completed", 60_000);

  const { branch } = tasks[0].output;
  const worktree = join(`${app}.worktrees`, `${run}-fix`);
  expect(git("show", `${branch}:cart.mjs`)).toBe(total(second).trim());
  expect(git("log", "--format=%s", branch)).toBe("The total of an empty cart throws.\nStart");
  expect(git("status", "--porcelain")).toBe("");
  expect(readFileSync(join(worktree, "cart.mjs"), "utf8")).toBe(total(second));
  expect(existsSync(join(worktree, "rejected.txt"))).toBe(false);
  // The last request is of the second pass, and holds the first: it is one session.
  const last = model.heard.at(-1)!;
  for (const part of [
    "The total is 0",
    "We need no such file.",
    "Leave the other files alone.",
    "Give reduce a start value",
    "THREADRUN_TASK=fix",
  ])
    expect(last).toContain(part);
  expect(last).not.toContain(token);
  expect(workers.map(({ tokens }: any) => tokens.output > 0)).toEqual([true, true]);
  expect(product.slack.violations).toEqual([]);
});
