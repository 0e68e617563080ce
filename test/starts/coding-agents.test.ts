import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { makeRepository } from "../support/repository.js";
import { until } from "../support/wait.js";

let product: TestProduct;
const started: ReturnType<typeof spawnCli>[] = [];
const as = (name: string) => product.slack.as(name);
const start = (workflow: string, ...moves: string[]) =>
  product.start(workflow, { prompt: moves.map((move) => `do ${move}`).join("\n") });

function startWorker(...options: string[]) {
  const dir = writeFolder();
  const [app, log] = [join(dir, "app"), join(dir, "log")];
  const git = makeRepository({ "old.txt": "old\n" }, app);
  const agent = [process.execPath, join(import.meta.dirname, "../support/coding-agent.mjs")];
  const worker = spawnCli(
    app,
    ["worker", "--pool", "coding", "--format", "acp", ...options, "--", ...agent],
    {
      THREADRUN_URL: product.url,
      THREADRUN_TOKEN: tokenOf(people.developer),
      THREADRUN_SECRET_KEY: "the key to people's tokens",
      AGENT_LOG: log,
    },
  );
  started.push(worker);
  const answers = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return { ...worker, app, git, answers };
}

const cardFor = (text: string) =>
  until(() =>
    product.slack
      .messages()
      .find((one) => one.thread_ts && JSON.stringify(one).includes('"Reject"') && textOf(one).includes(text)),
  );

async function decide(person: string, label: string, about: string, Comment?: string) {
  await as(person).click(label, await cardFor(about));
  if (!Comment) return;
  await as(person).waitForModal();
  await as(person).submit({ Comment });
}

beforeAll(async () => {
  const inputs = { prompt: { type: "string", format: "multiline" } };
  const worker = { pool: "coding", prompt: "${{ inputs.prompt }}" };
  const approval = { approvers: { users: [people.approver] } };
  product = await startTestProduct({
    workflows: {
      plain: { inputs, tasks: { fix: { worker } } },
      reviewed: {
        inputs,
        tasks: {
          fix: { worker: { ...worker, approval } },
          review: { needs: ["fix"], approval: { ...approval, summary: "Is it right?", changes: "fix" } },
        },
      },
    },
    config: { workerPools: { coding: { users: [people.developer] } }, limits: { workerTimeout: "4s" } },
    env: { PORT: String(await getPort()) },
    spawn: true,
  });
});
afterEach(async () => {
  for (const { child } of started) child.kill("SIGKILL");
  await Promise.all(started.splice(0).map(({ ended }) => ended));
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

test("an agent asks, hears people, and makes the requested changes in the same session and worktree", async () => {
  const link = "https://git.example.com/app/pull/7";
  const run = await start(
    "reviewed",
    "plan pending",
    "say Looking.",
    "write new.txt",
    "run touch rejected",
    "cost 0.25",
  );
  const worker = startWorker("--worktree");

  const edit = await cardFor("+++ new.txt");
  await as("initiator").reply(edit, `do plan completed\ndo say See ${link}.`);
  await as("initiator").waitForMessage("is held until the agent's turn ends");
  await decide("approver", "Approve", "+++ new.txt");
  await decide(
    "approver",
    "Reject",
    "touch rejected",
    "do run printenv THREADRUN_TOKEN THREADRUN_SECRET_KEY THREADRUN_TASK | tee env",
  );
  await decide("approver", "Approve", "printenv");
  await decide("approver", "Request changes", "Is it right?", "do run rm old.txt\ndo cost 0.75");
  await decide("approver", "Approve", "rm old.txt");
  await decide("approver", "Approve", "Is it right?");

  const { tasks, workers } = await product.reaches(run, "completed");
  const { branch, diff, tree, folder } = tasks[0].output;
  expect(worker.answers()).toEqual(["allow_once", "reject_once", "allow_once", "loaded first", "allow_once"]);
  expect(branch).toBe(`threadrun/${run}-fix`);
  expect(readFileSync(join(folder, "env"), "utf8")).toBe("fix\n");
  expect(worker.git("ls-tree", "--name-only", tree)).toBe("env\nnew.txt");
  expect(worker.git("show", `${tree}:env`)).toBe("fix");
  expect(worker.git("status", "--porcelain")).toBe("");
  worker.git("apply", "--index", join(writeFolder({ diff }), "diff"));
  expect(worker.git("write-tree")).toBe(tree);
  expect(workers).toMatchObject([
    { tokens: { input: 1400, output: 60 }, cost: 0.25, links: [link] },
    { tokens: { input: 700, output: 30 }, cost: 0.5 },
  ]);

  const thread = () => product.slack.thread(edit);
  const files = () => thread().flatMap((message) => message.files ?? []);
  await expect.poll(() => files().filter(({ name }) => name.endsWith(".diff"))).toHaveLength(3);
  expect(files()[0]!.name).toBe("proposed-edit.diff");
  const said = thread().map(textOf).join("\n");
  for (const part of ["Looking.", "2 of 2 done", "Denied, and so not done (1)"]) expect(said).toContain(part);
  expect(said).not.toMatch(/Replayed|0 of 2 done/);
  expect(said).toMatch(/Handed to a worker.*\n.*pull\/7/s);
  product.write({ "tests/replay.yml": (await product.cli("runs", "export", run, "--as-test")).stdout });
  expect((await product.cli("test", "replay")).stdout).toContain("1 passed, 0 failed");
  const { stdout } = await product.cli("audit", "export", "--run", run);
  expect(stdout).toMatch(/"rejected".*"worker\.execute"/s);
});

test("what cannot be shown exactly, or granted only once, is not granted", async () => {
  const run = await start("plain", "hide touch a", "insist touch b", "flood touch c", "crash");
  const worker = startWorker("--once");

  const { tasks, decisions } = await product.reaches(run, "failed");

  expect(worker.answers()).toEqual(["reject_once", "cancelled", "reject_once"]);
  expect(worker.git("status", "--porcelain")).toBe("");
  expect(decisions.map(({ comment }: any) => comment)).toEqual([
    expect.stringContaining("did not say exactly"),
    expect.stringContaining("only once"),
    expect.stringContaining("too large"),
  ]);
  expect(tasks[0].failure.message).toMatch(/exited with code 3.*Sign in first.*Out of memory/s);
});

test("a killed server loses no request and no decision, and a killed worker's request is not granted", async () => {
  const run = await start("plain", "run touch open", "run touch orphaned");
  const worker = startWorker();
  await cardFor("touch open");
  const other = await start("plain", "run touch decided", "run touch canceled");
  const frozen = startWorker("--once");
  await cardFor("touch decided");
  frozen.child.kill("SIGSTOP");
  await decide("initiator", "Approve", "touch decided");

  await product.restart();
  frozen.child.kill("SIGCONT");
  expect(worker.answers()).toEqual([]);
  await decide("initiator", "Approve", "touch open");
  const orphaned = structuredClone(await cardFor("touch orphaned"));
  worker.child.kill("SIGKILL");
  await cardFor("touch canceled");
  await product.api(people.initiator, "POST", `/runs/${other}/cancel`);

  await product.reaches(run, "stalled");
  await as("initiator").waitForMessage(/Not granted.*went silent before this/s, { in: orphaned });
  expect((await frozen.ended).code).toBe(1);
  expect(frozen.answers()).toEqual(["allow_once", "told to stop", "cancelled"]);
  expect([worker, frozen].map(({ git }) => git("status", "--porcelain"))).toEqual(["?? open", "?? decided"]);
});

test("requests at once get a card each in turn, and none borrows another's command", async () => {
  const run = await start("plain", "swap touch swapped", "swarm 11");
  const worker = startWorker();
  await decide("initiator", "Approve", "true harmless");
  await decide("initiator", "Approve", "touch no0.");
  await until(() => worker.answers().length === 3);
  // The work itself, the two that shared an id, and all eleven.
  await until(async () => {
    const { events } = (await product.api(people.initiator, "GET", `/runs/${run}/events`)).body;
    return events.filter(({ type }: any) => type === "request_opened").length === 14;
  });
  worker.child.kill("SIGTERM");

  const { tasks } = await product.reaches(run, "failed");

  expect(worker.answers()).toEqual([
    "cancelled",
    "true harmless",
    "allow_once",
    "told to stop",
    ...Array(10).fill("cancelled"),
  ]);
  expect(tasks[0].failure.message).toContain("The worker was stopped");
});
