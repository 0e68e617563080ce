// Each command in the docs, against one running product.
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { compileFunction } from "node:vm";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { packageRoot } from "../../src/package-root.js";
import { createDatabase } from "../support/database.js";
import { writeFolder } from "../support/folder.js";
import { runCli, spawnCli } from "../support/process.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { inlineCodeIn, pages, read, samplesIn } from "./pages.js";
import { commandsIn, partsOf, threadrun } from "./shell.js";

const token = tokenOf(people.initiator);
const { scripts } = JSON.parse(read("package.json"));
let product: TestProduct;
let finishedRun: string;

beforeAll(async () => {
  product = await startTestProduct({
    config: { workerPools: { coding: { users: [people.initiator] } } },
    workflows: {
      deploy: {
        audience: "participants",
        inputs: { service: { type: "string" } },
        tasks: { look: { call: { tool: "ops.lookup", with: { target: "${{ inputs.service }}" } } } },
      },
      // The example's own servers are started in test/examples.
      incident: {
        inputs: parse(read("examples/workflows/incident.yml")).inputs,
        tasks: { say: { say: "-" } },
      },
      idle: { tasks: { idle: { wait: { for: "1h" } } } },
      fix: { tasks: { fix: { worker: { pool: "coding", prompt: "Fix it." } } } },
    },
    files: {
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
  const run = await product.start("fix");
  const env = { THREADRUN_URL: product.url, THREADRUN_TOKEN: token, PATH: `${bin}:${process.env.PATH}` };
  expect(await runCli(bin, ["worker", "--once", ...args], env)).toMatchObject({ code: 0 });
  expect((await product.reaches(run, "completed")).tasks[0].output.text).toContain("Fixed.");
}

async function runThreadrun(args: string[], redirect?: string) {
  if (args[0] === "dev" || args[0] === "serve") return startAndStop(args);
  if (args[0] === "worker") return workOnce(args.slice(1));
  const run = args[1] === "cancel" ? await product.start("idle") : finishedRun;
  const dir = args[0] === "init" ? ["--dir", writeFolder()] : [];
  const { code, output } = await threadrun([...args.map((arg) => (arg === "RUN_ID" ? run : arg)), ...dir]);
  expect(code, output).toBe(0);
  if (!redirect) return;
  product.write({ [redirect]: output });
  if (redirect.startsWith("tests/")) await runThreadrun(["test", redirect]);
}

/** Sent with fetch, since not every machine has curl. Any other option or address fails. */
async function runCurl(args: string[]) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { H: { type: "string", multiple: true }, d: { type: "string" }, N: { type: "boolean" } },
  });
  const [, path] = /^http:\/\/127\.0\.0\.1:300[01](\/.*)/.exec(positionals[0]!)!;
  const response = await fetch(product.url + path, {
    method: values.d ? "POST" : "GET",
    headers: values.H?.map((header) => header.split(": ") as [string, string]),
    body: values.d,
  });
  const body = await response.text();
  expect(response.ok, body).toBe(true);
  if (values.N) expect(body).toContain("run_finished");
}

const flagsIn = (args: string[]) => args.filter((arg) => /^--\w/.test(arg));
const scriptSources: Record<string, string> = { bench: "bench/main.ts", chaos: "test/chaos/main.ts" };

/** Not run: these reach the registry, take minutes, or are this very test. */
function checkNpm([verb, ...rest]: string[]) {
  if (["ci", "pack", "install"].includes(verb!)) return;
  const script = verb === "run" ? rest[0]! : verb!;
  expect(scripts).toHaveProperty(script);
  for (const flag of flagsIn(rest)) expect(read(scriptSources[script]!)).toMatch(RegExp(`"${flag}[ "]`));
}

function checkVitest(args: string[]) {
  const [tool, , file, , name] = args;
  expect(tool).toBe("vitest");
  expect(read(file!)).toMatch(RegExp(`(test|describe)\\(.*${name}`));
}

const programs: Record<string, (args: string[], redirect?: string) => unknown> = {
  threadrun: runThreadrun,
  curl: runCurl,
  npm: checkNpm,
  npx: checkVitest,
};
/** Other people's programs, which the tests do not install, and the shell's own. */
const notRun = ["docker", "mongodump", "mongorestore", "mkdir", "cd"];

const settings = readdirSync(join(packageRoot, "src"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => read(`src/${path}`))
  .concat(read("test/playground/page.test.ts"))
  .flatMap((source) => [...source.matchAll(/env\.([A-Z_]+)/g)].map(([, name]) => name));

test.each(samplesIn("sh").map(({ title, text }) => [title, text]))(
  "%s",
  async (_, text) => {
    const HOME = writeFolder();
    mkdirSync(join(HOME, "src/app"), { recursive: true });
    const env = { HOME, CI_TOKEN: token, ALERT_TOKEN: token, RUN_ID: finishedRun, SERVER_URI: "-" };
    for (const command of commandsIn(text)) {
      const { variables, program, args, redirect } = partsOf(command, env);
      expect(settings).toEqual(expect.arrayContaining(variables));
      if (!program || notRun.includes(program)) continue;
      expect(Object.keys(programs)).toContain(program);
      await programs[program]!(args, redirect);
    }
  },
  180_000,
);

test.each(samplesIn("ts").map(({ title, text }) => [title, text]))("%s", async (_, text) => {
  expect.hasAssertions();
  const body = `return (async () => {${text.replace(/^import .*/gm, "")}\n})()`;
  await compileFunction(body, ["startTestProduct", "expect"])(startTestProduct, expect);
});

const mentions = [...new Set(pages.flatMap(inlineCodeIn))];

test("commands that are named in passing exist, with their options", async () => {
  for (const mention of mentions.filter((code) => code.startsWith("npm ")))
    checkNpm(mention.split(" ").slice(1));
  for (const mention of mentions.filter((code) => /^threadrun [a-z]/.test(code))) {
    const [command] = /^threadrun( [a-z]+)+/.exec(mention)!;
    const { output } = await threadrun([...command.split(" ").slice(1), "--help"]);
    for (const part of [`Usage: ${command} `, ...flagsIn(mention.split(" "))]) expect(output).toContain(part);
  }
});

test("the routes that are named are served", async () => {
  const { body } = await product.api(people.admin, "GET", "/openapi.json");
  const served = Object.entries<object>(body.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ":$1")}`),
  );
  const named = mentions.filter((code) => /^[A-Z]+ \/api\/(?!openapi)/.test(code));

  expect(named.sort()).toEqual(served.filter((route) => !route.includes("/workers")).sort());
});

test("the metrics that are named are those that a scrape gives", async () => {
  const headers = { authorization: `Bearer ${tokenOf(people.admin)}` };
  const scraped = await (await fetch(`${product.url}/metrics`, { headers })).text();
  const given = [...scraped.matchAll(/^# TYPE threadrun_(\w+)/gm)].map(([, name]) => name);
  const page = read("docs/monitoring.md");
  const listed = [...page.matchAll(/^\| `([a-z0-9_]+)` /gm)].map(([, name]) => name);
  const inAlerts = [...page.matchAll(/threadrun_(\w+)/g)].map(([, name]) => name);

  expect(new Set([...listed, ...inAlerts])).toEqual(new Set(given));
});
