// Each `threadrun` and `curl` command in the docs, against one running product.
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { packageRoot } from "../../src/package-root.js";
import { createDatabase } from "../support/database.js";
import { writeFolder } from "../support/folder.js";
import { type Env, runCli, spawnCli } from "../support/process.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { makeRepository } from "../support/repository.js";
import { blocks, documented, inPassing, testFileOf } from "./documented.js";
import { lacks, shell } from "./outside.js";
import { inlineCodeIn, pages, read, samplesIn } from "./pages.js";
import { partsOf, threadrun } from "./shell.js";

const token = tokenOf(people.initiator);
let product: TestProduct;
let finishedRun: string;

beforeAll(async () => {
  product = await startTestProduct({
    config: {
      webhooks: { alerts: { as: people.initiator, verify: { bearer: token } } },
      workerPools: { coding: { users: [people.initiator] } },
    },
    workflows: {
      deploy: {
        audience: "participants",
        inputs: { service: { type: "string" } },
        tasks: { look: { call: { tool: "ops.lookup", with: { target: "${{ inputs.service }}" } } } },
      },
      idle: { tasks: { idle: { wait: { for: "1h" } } } },
      fix: { tasks: { fix: { worker: { pool: "coding", prompt: "do say Fixed." } } } },
    },
    files: {
      "alert.json": '{ "status": "firing" }',
      "tests/deploy.yml": {
        workflow: "deploy",
        inputs: { service: "api" },
        mocks: { "ops.lookup": { result: {} } },
        expect: { status: "completed" },
      },
    },
  });
  finishedRun = await product.start("deploy", { service: "api" });
  await product.reaches(finishedRun, "completed");
  for (const [name, value] of Object.entries(product.env)) vi.stubEnv(name, value);
  vi.stubEnv("THREADRUN_URL", product.url);
  vi.stubEnv("THREADRUN_TOKEN", token);
  process.chdir(product.dir);
});

afterAll(async () => {
  process.chdir(packageRoot);
  vi.unstubAllEnvs();
  await product.stop();
});

const started = new Set<string>();

/** These go on until they are stopped, so each is a process, and is tried once. */
async function startAndStop(args: string[]) {
  if (started.has(args.join())) return;
  started.add(args.join());
  const { uri, drop } = await createDatabase();
  const { child, prints, ended } = spawnCli(product.dir, args, { ...product.env, MONGODB_URI: uri });
  onTestFinished(() => (child.kill("SIGKILL"), drop()));
  await prints(/Threadrun is (running|serving)/);
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 0 });
}

/** Claude Code and Codex need accounts, so a script prints what each would at its end. */
const standIns = {
  "fix.sh": "Fixed.",
  claude: '{"type":"result","subtype":"success","result":"Fixed."}',
  codex: '{"type":"item.completed","item":{"type":"agent_message","text":"Fixed."}}',
};

async function workOnce(args: string[]) {
  const bin = writeFolder();
  for (const [name, output] of Object.entries(standIns)) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho '${output}'\n`);
    chmodSync(join(bin, name), 0o755);
  }
  // Gemini CLI is played by the tests' own agent, which takes its words from the prompt.
  const agent = join(packageRoot, "test/support/coding-agent.mjs");
  writeFileSync(join(bin, "gemini"), `#!/bin/sh\nexec "${process.execPath}" "${agent}"\n`, { mode: 0o755 });
  if (args.includes("--worktree")) makeRepository({ "app.txt": "" }, args[args.indexOf("--dir") + 1]!);
  // An earlier sample may have paused all changes.
  await threadrun(["unpause"]);
  const run = await product.start("fix");
  const env = { THREADRUN_URL: product.url, THREADRUN_TOKEN: token, PATH: `${bin}:${process.env.PATH}` };
  expect(await runCli(bin, ["worker", "--once", ...args], env)).toMatchObject({ code: 0 });
  expect((await product.reaches(run, "completed")).tasks[0].output.text).toContain("Fixed.");
}

async function runThreadrun(args: string[], redirect?: string) {
  if (args[0] === "dev" || args[0] === "serve") return startAndStop(args);
  if (args[0] === "worker") return workOnce(args.slice(1));
  let run = finishedRun;
  if (args[1] === "cancel") run = await product.start("idle");
  if (args[1] === "delete")
    run = (await product.reaches(await product.start("deploy", { service: "api" }), "completed")).id;
  const filled =
    args[0] === "init" ? ["init", writeFolder()] : args.map((arg) => (arg === "RUN_ID" ? run : arg));
  const { code, output } = await threadrun(filled);
  expect(code, output).toBe(0);
  if (!redirect) return;
  product.write({ [redirect]: output });
  if (redirect.startsWith("tests/")) await runThreadrun(["test", redirect]);
}

async function runCurl(line: string, env: Env) {
  const local = line.replace(/http:\/\/127\.0\.0\.1:300[01]/, product.url);
  expect(local).not.toBe(line);
  const body = await shell(`${local} --fail-with-body`, product.dir, env);
  if (line.includes(" -N ")) expect(body).toContain("run_finished");
}

const settings = readdirSync(join(packageRoot, "src"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => read(`src/${path}`))
  .flatMap((source) => [...source.matchAll(/env\.([A-Z_]+)/g)].map(([, name]) => name));

/** A synopsis with all its options, and a value for each placeholder. */
const filledIn = (line: string) =>
  line
    .replace(/[[\]]|\\?\|\w+/g, "")
    .replace("COMMAND --help", "check --help")
    .replace("COMMAND…", "./fix.sh")
    .replace("WORKFLOW INPUT…", "deploy service=api")
    .replace("WEBHOOK FILE", "alerts alert.json")
    .replace("FILTER…", "deploy")
    .replace("CHANNEL", "operations")
    .replace("NAME", "coding")
    .replace(/\bID\b/, "RUN_ID");

const samples = [...blocks, ...inPassing.map((line) => ({ title: line, lines: [filledIn(line)] }))]
  .map(({ title, lines }) => [title, lines.filter((line) => testFileOf(line) === "commands")] as const)
  .filter(([, lines]) => lines.length > 0);

test.for(samples)("%s", { timeout: 180_000 }, async ([, lines], { skip }) => {
  const HOME = writeFolder();
  mkdirSync(join(HOME, "src/app"), { recursive: true });
  const env = { HOME, CI_TOKEN: token, ALERT_TOKEN: token, RUN_ID: finishedRun };
  for (const line of lines) {
    const { variables, program, args, redirect } = partsOf(line, env);
    expect(settings).toEqual(expect.arrayContaining(variables));
    if (program === "threadrun") await runThreadrun(args, redirect);
    else if (program && lacks(program)) skip(`${program} is not installed`);
    else if (program === "curl") await runCurl(line, env);
    else if (program === "openssl") expect(await shell(line, HOME)).toMatch(/^\w{64}$/m);
    else expect(program).toBeUndefined();
  }
});

test("no command is without a test", () => {
  expect(documented.filter((line) => !testFileOf(line))).toEqual([]);
});

test.each(samplesIn("ts").map(({ title, text }) => [title, text]))("%s", async (_, text) => {
  expect.hasAssertions();
  const body = `return (async () => {${text.replace(/^import .*/gm, "")}\n})()`;
  await compileFunction(body, ["startTestProduct", "expect"])(startTestProduct, expect);
});

const mentions = [...new Set(pages.flatMap(inlineCodeIn))];

test("the options that are named by themselves exist", () => {
  const named = ["reference/cli", "reference/workers", "guides/operating", "recipes/deploy-gate"]
    .flatMap((page) => inlineCodeIn(`docs/${page}.md`))
    .filter((code) => /^--[\w-]+$/.test(code));

  expect(named.filter((option) => !RegExp(`"${option}[ "]`).test(read("src/cli.ts")))).toEqual([]);
});

test("the routes that are named are served", async () => {
  const { body } = await product.api(people.admin, "GET", "/openapi.json");
  const served = Object.entries<object>(body.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ":$1")}`),
  );
  const named = mentions.filter((code) => /^[A-Z]+ \/api\/(?!openapi)/.test(code));

  expect(named.sort()).toEqual(served.filter((route) => !route.includes("/workers")).sort());
});

async function scrape() {
  const headers = { authorization: `Bearer ${tokenOf(people.admin)}` };
  return (await fetch(`${product.url}/metrics`, { headers })).text();
}

test.skipIf(lacks("promtool"))("Prometheus finds no fault with a scrape", async () => {
  expect(await shell("promtool check metrics < scrape", writeFolder({ scrape: await scrape() }))).toBe("");
});

test("the metrics that are named are those that a scrape gives", async () => {
  const given = [...(await scrape()).matchAll(/^# TYPE threadrun_(\w+)/gm)].map(([, name]) => name);
  const page = read("docs/reference/monitoring.md");
  const listed = [...page.matchAll(/(?<=^\| [^|]*)`([a-z0-9_]+)`/gm)].map(([, name]) => name);
  const inAlerts = [...page.matchAll(/threadrun_(\w+)/g)].map(([, name]) => name);

  expect(new Set([...listed, ...inAlerts])).toEqual(new Set(given));
});
