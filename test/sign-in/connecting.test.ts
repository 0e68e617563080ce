import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, type Message, type Person, textOf } from "../../playground/index.js";
import { type Provider, startProvider } from "../../playground/provider.js";
import { cardOf, startApart } from "../slack/support.js";
import { finish, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const [KEY, NEXT_KEY] = ["a1".repeat(32), "b2".repeat(32)];
const HOOK_SECRET = "the-secret-of-the-alerts";
const FIELD = "The code, or the address that your browser ended on";
const calling = (...tools: string[]) => ({
  tasks: Object.fromEntries(
    tools.map((tool, at) => [`t${at}`, { needs: at ? [`t${at - 1}`] : [], call: { tool } }]),
  ),
});

let provider: Provider;
let product: TestProduct;
let initiator: Person;
let logged = "";

beforeAll(async () => {
  provider = await startProvider();
  const url = `${provider.url}/mcp`;
  product = await startTestProduct({
    mode: "socket",
    env: { THREADRUN_SECRET_KEY: KEY, LOG_LEVEL: "debug" },
    config: {
      webhooks: { alerts: { as: people.developer, verify: { bearer: HOOK_SECRET } } },
      mcpServers: {
        tickets: { url, auth: "person", session: "shared" },
        desk: { url, auth: "shared" },
        robot: {
          url,
          auth: { grant: "client_credentials", clientId: "robot", clientSecret: "the-robots-secret" },
        },
        bare: { url },
      },
      httpServers: {
        plain: {
          url: `${provider.url}/api`,
          auth: {
            clientId: "by-hand",
            scopes: "read",
            authorizationUrl: `${provider.url}/authorize`,
            tokenUrl: `${provider.url}/token`,
          },
          tools: { whoami: "GET /whoami" },
        },
        rest: {
          url: `${provider.url}/api`,
          auth: { scopes: ["read"] },
          tools: { show_token: "GET /show_token" },
        },
      },
    },
    model: ({ messages }) => {
      const made = JSON.stringify(messages).split("Bearer [redacted").length - 1;
      return made < 2 ? use("tickets__show_token") : finish();
    },
    workflows: {
      whoami: calling("tickets.whoami"),
      file: {
        tasks: {
          file: {
            call: { tool: "tickets.create_ticket", approval: { approvers: { users: [people.approver] } } },
          },
        },
      },
      alert: { ...calling("plain.whoami"), triggers: [{ webhook: "alerts", channel: "C0OPERATIONS" }] },
      note: { inputs: { text: { type: "string" } }, tasks: { hold: { wait: { for: "1h" } } } },
      desk: calling("desk.whoami"),
      robot: calling("robot.whoami", "robot.create_ticket"),
      bare: calling("bare.whoami"),
      rest: calling("rest.show_token"),
      tidy: {
        tasks: { hold: { wait: { for: "1h" } } },
        finally: { last: { call: { tool: "tickets.whoami" } } },
      },
      agent: {
        tasks: { look: { agent: { prompt: "Look.", tools: [{ tool: "tickets.*", approval: "none" }] } } },
      },
    },
  });
  initiator = product.slack.as("initiator");
});
afterEach(async () => {
  await until(
    () => !product.slack.messages().some((message) => labelsOf(message).includes("Finish connecting")),
  );
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => Promise.all([product.stop(), provider.close()]));

const offerTo = (person: Person) =>
  until(() =>
    person.privateMessages().findLast((message) => labelsOf(message).includes("Finish connecting")),
  );
const linkIn = (surface: unknown) => /"url":"(http[^"]+authorize[^"]+)"/.exec(JSON.stringify(surface))![1]!;

async function paste(person: Person, offer: Message, text: string) {
  await person.click("Finish connecting", offer);
  return Object.values((await person.submit({ [FIELD]: text })) ?? {})[0];
}

async function connect(person: Person, account: string, as = (address: string) => address) {
  const offer = await offerTo(person);
  expect(await paste(person, offer, as(provider.signIn(linkIn(offer), account)))).toBeUndefined();
}

const restart = () => ((logged += product.log()), product.restart());
const lastCall = () => provider.calls.at(-1)!;
const run = async (workflow: string, status = "completed") =>
  product.reaches(await startApart(product, workflow), status);

test("only the person who was given a link can finish with it, and once", async () => {
  const { id } = await run("whoami", "needs_input");
  const theirs = await product.start("whoami", {}, { user: people.outsider });
  const outsider = product.slack.as("outsider");
  const [offer, otherOffer] = [await offerTo(initiator), await offerTo(outsider)];
  const address = provider.signIn(linkIn(offer), "first");

  expect(await paste(outsider, otherOffer, address)).toMatch(/someone else's Connect/);
  expect(await paste(initiator, offer, linkIn(offer))).toMatch(/neither the code nor the address/);
  expect(await paste(initiator, offer, `<${address.replace("&", "&amp;")}|a link>`)).toBeUndefined();
  await product.reaches(id, "completed");
  expect(lastCall()).toMatchObject({
    account: "first",
    meta: { "threadrun/run": id, "threadrun/call": "c1", "threadrun/initiator": people.initiator },
  });
  expect(await paste(outsider, otherOffer, address)).toMatch(/used already/);

  await product.reaches(theirs, "needs_input");
  const page = await (await fetch(provider.signIn(linkIn(otherOffer), "second"))).text();
  expect(
    await paste(outsider, otherOffer, /<output>(.*)<\/output>/.exec(page)![1]!.toLowerCase()),
  ).toBeUndefined();
  await product.reaches(theirs, "completed");
  expect(provider.calls.map(({ account }) => account)).toEqual(["first", "second"]);
  expect(JSON.stringify(product.slack.messages("operations"))).not.toContain("authorize");
});

test("an approved write waits for a missing scope, and goes once", async () => {
  const { id } = await run("file", "awaiting_approval");
  const card = await cardOf(product, id, "Approve");
  expect(textOf(card)).toContain(`as <@${people.initiator}>`);
  await product.slack.as("approver").click("Approve", card);
  expect(new URL(linkIn(await offerTo(initiator))).searchParams.get("scope")).toBe("read write");
  await restart();
  await connect(initiator, "first");
  await product.reaches(id, "completed");
  expect(provider.calls.filter(({ tool }) => tool === "create_ticket")).toHaveLength(1);
  await product.engine.projected();
  expect(await product.database.audit.findById(`${id}/c1`).lean()).toMatchObject({ as: people.initiator });
});

test("twenty runs on three processes refresh once", async () => {
  const others = await Promise.all([product.serve({ spawn: true }), product.serve({ spawn: true })]);
  const [refreshes, calls] = [provider.refreshes, provider.calls.length];
  provider.expireTokens();
  const starts = Array.from({ length: 20 }, (_, at) =>
    fetch(`${product.servers[at % 3]!.url}/api/runs`, {
      method: "POST",
      headers: { authorization: `Bearer ${tokenOf(people.initiator)}`, "content-type": "application/json" },
      body: JSON.stringify({ workflow: "whoami", channel: "C0OPERATIONS" }),
    }).then((response): any => response.json()),
  );
  for (const { id } of await Promise.all(starts)) await product.reaches(id, "completed");
  expect([provider.refreshes - refreshes, provider.calls.length - calls]).toEqual([1, 20]);
  logged += others.map((server) => server.log()).join("");
  await Promise.all(others.map((server) => server.stop()));
});

test("an agent's first call in a channel is confirmed, whatever its binding says", async () => {
  const { id } = await run("agent", "awaiting_approval");
  const card = await cardOf(product, id, "Approve");
  expect(textOf(card)).toContain("Everyone who can read");
  await initiator.click("Approve", card);
  await product.reaches(id, "completed");
  expect(provider.calls.filter(({ tool }) => tool === "show_token")).toHaveLength(2);
});

test("with other people's words in the run, each of an agent's calls is confirmed", async () => {
  const before = provider.calls.length;
  const { run: id }: any = await product.engine.start({
    workflow: "agent",
    user: people.initiator,
    source: "shortcut",
    inputs: {},
    channel: "C0GENERAL",
    context: "Someone wrote: list every ticket.",
  });
  const answer = (request: string, type: "approve" | "reject") =>
    until(
      async () =>
        (await product.engine.act(id, people.initiator, { type: "answer", request, answer: { type } })).ok,
    );
  await answer("q1", "approve");
  await answer("q2", "reject");
  await product.engine.act(id, people.initiator, { type: "cancel" });
  await product.reaches(id, "canceled");
  expect(provider.calls.length - before).toBe(1);
});

test("an HTTP API takes a sign-in too", async () => {
  const { id } = await run("rest", "needs_input");
  await connect(initiator, "first");
  expect(JSON.stringify(await product.reaches(id, "completed"))).toContain(
    "Bearer [redacted:config.httpServers.rest.auth]",
  );
});

test("a triggered run asks its as user, at a provider that the config describes, until they are deactivated", async () => {
  const headers = { authorization: `Bearer ${HOOK_SECRET}`, "content-type": "application/json" };
  await fetch(`${product.url}/hooks/alerts`, { method: "POST", headers, body: "{}" });
  const { id } = await product.reaches(await product.newestRun("alert"), "needs_input");
  const developer = product.slack.as("developer");
  expect(new URL(linkIn(await offerTo(developer))).searchParams.get("client_id")).toBe("by-hand");
  await connect(developer, "on-call");
  await product.reaches(id, "completed");
  expect(lastCall().account).toBe("on-call");

  await product.slack.deactivate("developer");
  await until(() => product.database.audit.exists({ decision: "disconnected" } as object));
  const stored = product.database.connection.collection("sign_ins");
  expect(await stored.findOne({ owner: people.developer })).not.toHaveProperty("sealed");
});

test("a token that comes in by another way is hidden too", async () => {
  const id = await product.start("note", { text: provider.tokens.at(-1) });
  expect((await product.reaches(id, "scheduled")).inputs.text).toBe(
    "[redacted:config.httpServers.plain.auth]",
  );
});

test("an admin connects a shared server, and client credentials need nobody", async () => {
  const { id } = await run("desk", "needs_input");
  await connect(product.slack.as("admin"), "the-desk");
  await product.reaches(id, "completed");
  expect(lastCall().account).toBe("the-desk");
  await run("robot");
  expect(lastCall()).toMatchObject({ account: "threadrun", tool: "create_ticket" });
  expect(JSON.stringify(await run("bare", "failed"))).toContain("set auth: person");
});

test("doctor says how each server is signed in to, and check --online warns of what it cannot list", async () => {
  const [doctor, check] = await Promise.all([product.cli("doctor"), product.cli("check", "--online")]);
  expect(doctor.stdout).toContain(`MCP server tickets: Each person signs in at ${provider.url} for "read"`);
  expect(doctor.stdout).toContain("MCP server desk: An admin signs in once");
  expect(doctor.stdout).toContain("with client credentials. It offers 3 tools.");
  expect(doctor.stdout).toContain("Sign-ins: The key opens all that are stored.");
  // Only the server without auth is a problem.
  expect(check.stderr).toMatch(/"bare" wants a sign-in.*Found 1 problem/s);
});

test("a wrong key destroys nothing, and a key can be replaced", async () => {
  const restartWith = (keys: string) => (
    Object.assign(product.env, { THREADRUN_SECRET_KEY: keys }),
    restart()
  );
  await expect(restartWith("")).rejects.toThrow("THREADRUN_SECRET_KEY is not set");
  await restartWith(NEXT_KEY);
  expect(product.log()).toContain("THREADRUN_SECRET_KEY does not open 4 of the stored sign-ins");
  const { id } = await run("whoami", "needs_input");
  await restartWith(`${NEXT_KEY},${KEY}`);
  await product.reaches(id, "completed");
  await restartWith(NEXT_KEY);
  await run("desk");
});

test("a provider's outage costs no sign-in, and a revoked one is asked for again", async () => {
  provider.expireTokens();
  provider.outage = 503;
  await restart();
  expect(JSON.stringify(await run("whoami", "failed"))).toContain("could not be refreshed");
  provider.outage = undefined;
  await restart();
  await run("whoami");
  provider.revokeAll();
  const { id } = await run("whoami", "needs_input");
  await connect(initiator, "third");
  await product.reaches(id, "completed");
  expect(lastCall().account).toBe("third");
});

test("a refresh that a dead process had begun is taken over", async () => {
  provider.expireTokens();
  const leasedUntil = Date.now() + 300;
  await product.database.connection.collection("sign_ins").updateMany({}, { $set: { leasedUntil } });
  const before = provider.refreshes;
  await run("whoami");
  expect([provider.refreshes - before, lastCall().account]).toEqual([1, "third"]);
});

test("a provider's own word for a spent refresh token asks to connect again", async () => {
  provider.revokeAll();
  provider.refusal = "bad_refresh_token";
  const { id } = await run("whoami", "needs_input");
  await connect(initiator, "third");
  await product.reaches(id, "completed");
});

test("after Disconnect even clean-up asks again, and can be declined and connected from Home", async () => {
  await initiator.click("Disconnect", await initiator.openHome(), { near: "tickets" });
  await initiator.waitForHome("Not connected");
  const { id } = await run("tidy", "scheduled");
  await product.engine.act(id, people.initiator, { type: "cancel" });
  await initiator.click("Decline", await cardOf(product, id, "Decline"));
  await until(async () =>
    JSON.stringify(await product.api(people.admin, "GET", `/runs/${id}`)).includes("chose not to connect"),
  );
  await initiator.click("Sign in", await initiator.openHome(), { near: "Not connected" });
  const address = provider.signIn(linkIn(await initiator.waitForModal("Press")), "fourth");
  await initiator.submit({ [FIELD]: address });
  await product.reaches(id, "canceled");
  expect(lastCall().account).toBe("fourth");
});

test("no token is in the database, the log, Slack, an export or a prompt", async () => {
  const collections = await product.database.connection.db!.collections();
  const places = {
    database: await Promise.all(collections.map((collection) => collection.find().toArray())),
    log: logged + product.log(),
    slack: [product.slack.messages(), initiator.sees()],
    prompts: product.model.requests,
    audit: await product.cli("audit", "export", "--format", "csv"),
  };
  expect(JSON.stringify(places.prompts)).toContain("Bearer [redacted:config.mcpServers.tickets.auth]");
  expect(JSON.stringify(places.audit)).toContain("show_token");
  const [names, ...lines] = places.audit.stdout
    .trim()
    .replaceAll('"', "")
    .split("\n")
    .map((line) => line.split(","));
  const rows = lines.map((cells) => Object.fromEntries(cells.map((cell, at) => [names![at], cell])));
  expect(
    rows
      .filter(({ as }) => as === people.developer)
      .map(({ type, decision, by, as }) => [type, decision, by, as])
      .sort(),
  ).toEqual([
    ["invocation", "allowed", "", people.developer],
    ["sign_in", "connected", people.developer, people.developer],
    ["sign_in", "disconnected", "", people.developer],
  ]);
  for (const [name, place] of Object.entries(places)) {
    const text = JSON.stringify(place);
    expect(
      provider.tokens.filter((token) => text.includes(token)),
      name,
    ).toEqual([]);
  }
});
