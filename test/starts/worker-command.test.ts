import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { writeFolder } from "../support/folder.js";
import { runCli, spawnCli } from "../support/process.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;
const started: ReturnType<typeof spawnCli>[] = [];
const token = tokenOf(people.developer);
const initiator = () => product.slack.as("initiator");
const start = (prompt: string) => product.start("job", { prompt });
const stateOf = async (run: string) => (await product.engine.read(run))!;
const taskOf = async (run: string) => (await stateOf(run)).tasks.get("fix")!;

/** The command runs each prompt as a script. */
function startWorker(options: string[] = [], command = ["sh", "-s", "--", "--dir"]) {
  const dir = writeFolder({ ".env": `\uFEFFTHREADRUN_URL=${product.url}/\r\n` });
  const env = { THREADRUN_TOKEN: token, COPY: `Bearer ${token}`, KEPT: "yes" };
  const worker = spawnCli(dir, ["worker", "--pool", "coding", ...options, "--", ...command], env);
  started.push(worker);
  const pidIn = (file: string) => until(() => Number(readFileSync(join(dir, file), "utf8")));
  return { ...worker, dir, pidIn };
}

function isRunning(pid: number) {
  // In a container nothing may reap an orphan, and a zombie still takes signals.
  if (existsSync("/proc/self"))
    return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const printing = (...events: object[]) =>
  `cat <<'END'\n${events.map((event) => JSON.stringify(event)).join("\n")}\nEND`;

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      job: {
        inputs: { prompt: { type: "string" } },
        tasks: { fix: { worker: { pool: "coding", prompt: "${{ inputs.prompt }}" } } },
      },
    },
    config: { workerPools: { coding: { users: [people.developer] } }, limits: { workerTimeout: "3s" } },
    env: { PORT: String(await getPort()) },
  });
});
afterEach(async () => {
  for (const { child } of started) child.kill("SIGKILL");
  await Promise.all(started.splice(0).map(({ ended }) => ended));
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

test("the prompt reaches the command untouched, and its output completes the task", async () => {
  const prompt = "$(touch pwned); `touch pwned` 'é' \"😀\"";
  const run = await start(prompt);

  const worker = startWorker(["--once"], ["cat"]);

  expect((await worker.ended).code).toBe(0);
  expect(await taskOf(run)).toMatchObject({ status: "completed", output: { text: prompt } });
  expect(existsSync(join(worker.dir, "pwned"))).toBe(false);
  expect((await product.api(people.admin, "GET", "/workers")).body.workers).toEqual([]);
});

test("a long output arrives whole, and a part of one never passes for the whole", async () => {
  startWorker();
  const padding = (count: number) => `head -c ${count} /dev/zero | tr '\\0' x`;
  const object = (count: number) => `printf '{"errors":3,"log":"'; ${padding(count)}; printf '"}'`;
  const ended = async (script: string, status: string) => {
    const run = await start(script);
    await product.reaches(run, status);
    return taskOf(run);
  };

  expect((await ended(object(150_000), "completed")).output).toEqual({ errors: 3, log: "x".repeat(150_000) });
  expect((await ended(padding(150_000), "completed")).output).toEqual({ text: "x".repeat(150_000) });
  expect((await ended(object(300_000), "failed")).failure?.message).toContain("over the limit of 200 kB");
  expect((await ended(padding(300_000), "completed")).output).toEqual({ tail: `…${"x".repeat(31_999)}` });
});

test("one worker goes from task to task: output, failure, cancellation, a restart and its own end", async () => {
  const worker = startWorker();

  const json = await start(`printf '{"env":"%s"}' "$THREADRUN_TOKEN$COPY$KEPT $THREADRUN_TASK $1"`);
  await product.reaches(json, "completed");
  expect((await taskOf(json)).output).toEqual({ env: "yes fix --dir" });

  const flood = await start("seq 200000; sleep 1.2; printf '\\033[31mno space\\033[0m' >&2; exit 3");
  await product.reaches(flood, "failed");
  expect((await taskOf(flood)).failure?.message).toBe("The command exited with code 3.\n\n    no space");
  const activities = [...(await stateOf(flood)).entries.values()].filter(({ kind }) => kind === "activity");
  expect(activities.length).toBeLessThan(5);
  await initiator().waitForMessage("199999");

  const canceled = await start("sleep 60 & echo $! > canceled; wait");
  const child = await worker.pidIn("canceled");
  await product.api(people.initiator, "POST", `/runs/${canceled}/cancel`);
  await expect.poll(() => isRunning(child)).toBe(false);

  const outlasting = await start("echo $$ > outlasting; until [ -e go ]; do sleep 0.1; done; echo through");
  await worker.pidIn("outlasting");
  await product.servers[0]!.stop();
  writeFolder({ go: "" }, worker.dir);
  await worker.prints(/No answer from/);
  await product.serve();
  await product.reaches(outlasting, "completed");

  const interrupted = await start("echo $$ > interrupted; sleep 60");
  await worker.pidIn("interrupted");
  worker.child.kill("SIGTERM");
  expect((await worker.ended).code).toBe(0);
  expect((await taskOf(interrupted)).failure?.message).toContain("The worker was stopped");
});

test("a killed worker takes its command with it, and a frozen one's late result is refused", async () => {
  const run = await start("echo $$ > pid; until [ -e go ]; do sleep 0.1; done; pwd");
  const tryAgain = async (request: string) => {
    await product.reaches(run, "stalled");
    await product.engine.act(run, people.initiator, { type: "answer", request, answer: { type: "resume" } });
  };
  const killed = startWorker();
  const command = await killed.pidIn("pid");
  killed.child.kill("SIGKILL");
  const frozen = startWorker(["--once"]);
  await expect.poll(() => isRunning(command)).toBe(false);
  await tryAgain("q1");

  await frozen.pidIn("pid");
  frozen.child.kill("SIGSTOP");
  writeFolder({ go: "" }, frozen.dir);
  await tryAgain("q2");
  frozen.child.kill("SIGCONT");

  expect(await frozen.ended).toMatchObject({ code: 1, stdout: expect.stringContaining("Stopped.") });
  await product.reaches(run, "queued");
  await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
});

test.each([
  [
    "claude",
    "claude --resume 5e55-10",
    printing(
      { type: "system", subtype: "init", session_id: "5e55-10" },
      { type: "assistant", message: { content: [{ type: "text", text: "Looking." }, { type: "tool_use" }] } },
      {
        type: "result",
        is_error: false,
        result: "Fixed.",
        usage: { input_tokens: 2, cache_read_input_tokens: 8, output_tokens: 5 },
      },
    ),
  ],
  [
    "codex",
    "codex resume 0199-a",
    printing(
      { type: "thread.started", thread_id: "0199-a" },
      { type: "thread.started", thread_id: "x; rm -r ." },
      { type: "item.completed", item: { type: "agent_message", text: "Looking." } },
      { type: "item.completed", item: { type: "agent_message", text: "Fixed." } },
      { type: "turn.completed", usage: { input_tokens: 10, cached_input_tokens: 8, output_tokens: 5 } },
    ),
  ],
])(
  "%s's events give activity, result, tokens and the command that reopens the work",
  async (format, reopen, script) => {
    const run = await start(script);

    await startWorker(["--once", "--format", format]).ended;

    const state = await stateOf(run);
    expect(state.tasks.get("fix")).toMatchObject({ summary: "Fixed.", output: { text: "Fixed." } });
    expect(state.requests.get("q1")).toMatchObject({
      details: { Tokens: "10 in, 5 out", "Reopen with": reopen },
    });
    expect([...state.entries.values()]).toContainEqual(
      expect.objectContaining({ kind: "activity", text: expect.stringContaining("Looking.") }),
    );
  },
);

const bash = (id: string, command: string) => ({ type: "tool_use", id, name: "Bash", input: { command } });
const claudeDenied = (...content: object[]) => [
  { type: "assistant", message: { content } },
  {
    type: "result",
    result: "Fixed.",
    permission_denials: [{ tool_name: "Bash", tool_use_id: "a", tool_input: { command: "npm test" } }],
  },
];

test.each([
  ["claude", "failed", /denied every command.*npm test/s, claudeDenied(bash("a", "npm test"))],
  ["claude", "completed", /Fixed.*Denied.*npm test/s, claudeDenied(bash("a", "npm test"), bash("b", "ls"))],
  [
    "claude",
    "failed",
    /Overloaded/,
    [{ type: "result", subtype: "error_during_execution", errors: ["Overloaded"] }],
  ],
  [
    "codex",
    "failed",
    /denied every command.*npm test/s,
    [
      {
        type: "item.completed",
        item: { id: "a", type: "command_execution", command: "npm test", status: "declined" },
      },
    ],
  ],
])("%s's task has %s with %s", async (format, status, words, events) => {
  const run = await start(printing(...events));

  await startWorker(["--once", "--format", format]).ended;

  const task = await taskOf(run);
  expect([task.status, task.failure?.message ?? task.summary]).toEqual([
    status,
    expect.stringMatching(words),
  ]);
});

test("a worker that cannot work says why, and leaves the task for another", async () => {
  const run = await start("true");
  const args = ["worker", "--pool", "coding", "--", "cat"];

  const [missing, tokenless, outsider, misled] = await Promise.all([
    startWorker([], ["no-such-command"]).ended,
    runCli(product.dir, args, { THREADRUN_URL: product.url }),
    runCli(product.dir, args, { THREADRUN_URL: product.url, THREADRUN_TOKEN: tokenOf(people.outsider) }),
    runCli(product.dir, args, {
      THREADRUN_URL: product.slack.url,
      THREADRUN_TOKEN: tokenOf(people.developer),
    }),
  ]);

  expect(missing).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"no-such-command" could not be started'),
  });
  expect(tokenless).toMatchObject({ code: 1, stderr: expect.stringContaining("THREADRUN_TOKEN") });
  expect(outsider).toMatchObject({ code: 1, stderr: expect.stringContaining("not in the pool") });
  expect(misled).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("threadrun dev prints"),
  });
  expect(product.slack.violations.splice(0)).toEqual(["workers: unknown_method"]);
  await product.reaches(run, "queued");
});
