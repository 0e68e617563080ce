// Takes the product's own sign-in and MCP client through the `auth/` scenarios of the official conformance suite.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { Command } from "commander";
import { pino } from "pino";
import { operator } from "../../engine/rules/access.js";
import { Keys } from "../../engine/sign-in/keys.js";
import { SignIns } from "../../engine/sign-in/sign-ins.js";
import { openDatabase } from "../../engine/store/database.js";
import { createTools } from "../../engine/tools/tools.js";
import { openEmbedded } from "../../src/embedded/embedded.js";
import { parseConfig } from "../../src/project/config.js";

/** docs/reference/sign-in.md says why. */
const UNSUPPORTED = ["auth/cross-app-access-complete-flow"];
/** A person would give up too. */
const MOST_SIGN_INS = 3;

const [filter] = new Command("conformance")
  .argument("[word]", "only the scenarios with this in their name", "")
  .parse().processedArgs;

const here = import.meta.dirname;
const node = join(here, "node_modules/node/bin/node");
const suite = join(here, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
if (!existsSync(node)) execFileSync("npm", ["install", "--no-package-lock"], { cwd: here, stdio: "inherit" });

const dir = await mkdtemp(join(tmpdir(), "threadrun-conformance-"));
const embedded = await openEmbedded(dir, process.env, "serve");

/** What an operator would write into threadrun.yml for that provider. */
function authFor(scenario: string, context: Record<string, string>) {
  const { client_id, client_secret, private_key_pem, signing_algorithm } = context;
  return {
    grant: scenario.includes("client-credentials") ? "client_credentials" : undefined,
    clientId:
      scenario === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : client_id,
    clientSecret: client_secret,
    privateKey: private_key_pem,
    algorithm: signing_algorithm,
  };
}

async function play({ scenario, url, context }: any): Promise<string> {
  const written = JSON.stringify({
    mcpServers: { suite: { url, session: "shared", auth: authFor(scenario, context) } },
  });
  const { config, problems } = parseConfig(written, dir, {});
  if (!config) throw new Error(JSON.stringify(problems));
  const [database, logger] = [await openDatabase(embedded.uri), pino({ level: "silent" })];
  const signIns = new SignIns(database, config, new Keys("c".repeat(32)), logger);
  const tools = createTools({ config, logger, connections: signIns.connections });
  const user = operator.id;

  async function useTool(): Promise<any> {
    await tools.discover("default", "suite.*", user);
    const tool = `suite.${tools.names("default", "suite", user)[0]}`;
    const found = tools.lookup("default", tool, "run", user);
    if (!found || !("risk" in found)) return found;
    const order = { environment: "default", run: "run", call: "c1", initiator: user, tool, args: {} };
    return tools.call({
      ...order,
      timeout: 10_000,
      signal: new AbortController().signal,
      maySend: async () => true,
    });
  }

  try {
    await signIns.open(3000);
    for (let round = 0; round <= MOST_SIGN_INS; round++) {
      const { signIn: need, ...outcome } = await useTool();
      if (!need) return JSON.stringify(outcome);
      const offer = { occasion: `${round}`, user, scope: need.scope, expiresAt: Date.now() + 60_000 };
      const link = await signIns.linkFor(need.account, offer);
      if ("problem" in link) return link.problem;
      const endedOn = (await fetch(link.url, { redirect: "manual" })).headers.get("location") ?? "";
      const finished = await signIns.finish(operator, endedOn);
      if (!finished.ok) return finished.message;
    }
    return "It kept asking for a sign-in.";
  } finally {
    await tools.close();
    await database.connection.close();
  }
}

let said = "";
const desk = createServer((request, response) => {
  void json(request)
    .then(play)
    .catch((error: Error) => ((response.statusCode = 500), String(error.stack)))
    .then((text) => response.end((said = text)));
});
await once(desk.listen(0, "127.0.0.1"), "listening");
const env = { ...process.env, CONFORMANCE_DESK: `http://127.0.0.1:${(desk.address() as AddressInfo).port}` };
const ask = (...args: string[]) => promisify(execFile)(node, [suite, ...args], { env, cwd: dir });

try {
  const all = new Set((await ask("list")).stdout.match(/auth\/[\w-]+/g));
  const chosen = [...all].filter((scenario) => scenario.includes(filter));
  const failed: string[] = [];
  for (const scenario of chosen) {
    const command = `"${process.execPath}" "${join(here, "relay.mjs")}"`;
    const fault = await ask("client", "--command", command, "--scenario", scenario).then(
      () => undefined,
      ({ stderr }) =>
        String(stderr)
          .match(/^.*(FAILURE|WARNING).*$/gm)
          ?.join("\n") ?? "",
    );
    if (fault !== undefined) failed.push(scenario);
    console.log(fault === undefined ? `ok    ${scenario}` : `FAIL  ${scenario}\n${fault}\n${said}`);
  }
  console.log(`${chosen.length - failed.length} of ${chosen.length} scenarios pass.`);
  process.exitCode = chosen.length > 0 && failed.every((scenario) => UNSUPPORTED.includes(scenario)) ? 0 : 1;
} finally {
  desk.close();
  await embedded.release();
  await rm(dir, { recursive: true, force: true });
}
