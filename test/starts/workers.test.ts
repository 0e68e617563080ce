import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;
const beats = new Set<NodeJS.Timeout>();
const pools = ["plain", "race", "asking", "silent", "lost", "canceled", "given", "guarded", "paused", "able"];
const initiator = () => product.slack.as("initiator");

async function register(pool: string, name: string, capabilities: string[] = [], server = 0) {
  const { body: worker } = await product.api(people.developer, "POST", "/workers", {
    pool,
    name,
    capabilities,
  });
  async function post(path: string, body?: object, headers = {}) {
    const response = await fetch(`${product.servers[server]!.url}/api/workers/${worker.id}${path}`, {
      method: "POST",
      body: JSON.stringify(body),
      headers: {
        authorization: `Bearer ${tokenOf(people.developer)}`,
        "content-type": "application/json",
        ...headers,
      },
    });
    return { status: response.status, ...((await response.json()) as any) };
  }
  const beat = setInterval(() => post("/heartbeat").catch(() => {}), worker.heartbeatMs);
  beats.add(beat);
  let held: any;
  return {
    id: worker.id,
    post,
    fallSilent: () => clearInterval(beat),
    claim: async () => (held = await until(async () => (await post("/claims")).claim)),
    report: (type: string, body?: object, headers = {}) => post(`/claims/${held.id}/${type}`, body, headers),
  };
}

const taskOf = async (run: string) => (await product.engine.read(run))!.tasks.get("fix")!;

beforeAll(async () => {
  product = await startTestProduct({
    workflows: Object.fromEntries(
      pools.map((pool) => [
        pool,
        {
          tasks: {
            fix: {
              worker: {
                pool,
                prompt: "Fix the build.",
                requires: pool === "able" ? ["gpu", "linux"] : undefined,
              },
            },
          },
        },
      ]),
    ),
    config: {
      workerPools: Object.fromEntries(pools.map((pool) => [pool, { groups: ["developers"] }])),
      limits: { workerTimeout: "3s" },
    },
  });
  await product.serve();
});
afterEach(() => {
  beats.forEach(clearInterval);
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

test("a task waits for a worker that has its capabilities, and that no admin has drained", async () => {
  const run = await product.start("able");
  expect((await product.reaches(run, "queued")).waitingFor).toContain("with gpu, linux");
  const [weak, able] = [
    await register("able", "weak", ["gpu"]),
    await register("able", "strong", ["Linux", "GPU"]),
  ];
  expect((await weak.post("/claims")).claim).toBeNull();
  expect((await product.api(people.outsider, "POST", `/workers/${able.id}/drain`, { on: true })).status).toBe(
    404,
  );

  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  await admin.waitForHome(/strong.*\nNo task\nCapabilities: `linux` `gpu`/i);
  await admin.click("Drain", "home", { near: "strong" });
  await admin.waitForHome("Drained");
  expect((await able.post("/claims")).claim).toBeNull();

  await admin.click("Take tasks again", "home");
  expect(await able.claim()).toMatchObject({ run });
  await able.report("complete");
});

test("a worker claims a task, shows its progress and completes it, and repeated requests count once", async () => {
  const run = await product.start("plain");
  await product.reaches(run, "queued");
  const worker = await register("PLAIN", "builder");

  const claim = await worker.claim();
  expect(claim).toMatchObject({ run, task: "fix", prompt: "Fix the build.", state: "pending" });
  expect((await worker.claim()).id).toBe(claim.id);
  const { body } = await product.api(people.initiator, "GET", `/runs/${run}`);
  expect(body.waitingFor).toContain("the worker that has taken");
  for (let sent = 0; sent < 2; sent++)
    await worker.report("activity", { text: "Reading <!channel> logs" }, { "idempotency-key": "a" });
  for (let sent = 0; sent < 2; sent++) {
    const done = await worker.report("complete", { summary: "All green.", output: { sha: "abc" } });
    expect(done).toMatchObject({ status: 200, claim: { state: "complete" } });
  }

  await product.reaches(run, "completed");
  expect(await taskOf(run)).toMatchObject({ output: { sha: "abc" }, summary: "All green." });
  // In the thread, which the direct message about the result can overtake.
  await initiator().waitForMessage("All green.", { in: CHANNEL });
  const shown = initiator()
    .messages()
    .flatMap(({ blocks = [] }) => blocks.map((block) => textOf([block])));
  expect(shown.filter((text) => text.includes("Reading"))).toHaveLength(1);
  const card = await initiator().waitForMessage("Handed to a worker");
  expect(textOf(card)).toContain("Completed");
  expect(textOf(card)).not.toContain("Answered");
  expect(product.slack.pings).toEqual([]);
  expect((await worker.post("/claims")).claim).toBeNull();
});

test("ten workers racing on two servers never share a task", async () => {
  const runs = await Promise.all([1, 2, 3, 4, 5, 6].map(() => product.start("race")));
  await product.engine.projected();
  const workers = await Promise.all(
    Array.from({ length: 10 }, (_, n) => register("race", "same-name", [], n % 2)),
  );

  const answers = await Promise.all(workers.map(({ post }) => post("/claims")));

  const claims = answers.flatMap(({ claim }) => claim ?? []);
  expect(claims.map(({ run }) => run).sort()).toEqual(runs.sort());
  await Promise.all(runs.map((run) => product.api(people.initiator, "POST", `/runs/${run}/cancel`)));
});

test("one reply is kept while the worker is away, and it has it after reclaiming", async () => {
  const run = await product.start("asking");
  const worker = await register("asking", "asker");
  await worker.claim();
  await worker.report("ask", { question: "Which branch?" });
  const question = await initiator().waitForMessage("Which branch?", { in: "operations" });
  worker.fallSilent();
  await product.reaches(run, "stalled");

  await initiator().reply(question, "Use main");
  await initiator().waitForMessage("kept until the worker");
  await initiator().reply(question, "Or develop");
  await initiator().waitForMessage("still waiting for the worker", { privately: true });
  expect(await worker.report("complete")).toMatchObject({
    status: 409,
    detail: expect.stringContaining("Reclaim"),
  });
  const { claim } = await worker.report("reclaim");

  expect(claim).toMatchObject({ state: "awaiting_input", reply: { text: "Use main" } });
  expect((await worker.report("received", { reply: claim.reply.id })).claim).not.toHaveProperty("reply");
  await worker.report("fail", { error: "Main is frozen." });
  await product.reaches(run, "failed");
  expect((await taskOf(run)).failure?.message).toBe("Main is frozen.");
});

test("after Try again a silent worker's late report is refused, and Details compares the attempts", async () => {
  const run = await product.start("silent");
  const first = await register("silent", "first", ["node", "docker"]);
  const second = await register("silent", "second", ["node", "gpu"]);
  await first.claim();
  first.fallSilent();
  await product.reaches(run, "stalled");
  expect((await second.post("/claims")).claim).toBeNull();
  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  const listed = textOf(await admin.waitForHome("Workers"));
  expect(listed).toMatch(/first.*(Stale|Offline), last heard/);
  expect(listed).toMatch(/second.*Online/);

  await initiator().click(
    "Try again",
    await initiator().waitForMessage("It may yet come back", { in: "operations" }),
  );
  await second.claim();
  for (const type of ["complete", "reclaim", "release"]) expect((await first.report(type)).status).toBe(409);
  const details = {
    tokens: { input: 120, output: 30 },
    folder: "/srv/app",
    links: ["https://example.com/pull/1"],
  };
  await second.report("activity", { details: { reopen: "codex resume 0199" } });
  await second.report("complete", { output: { by: "second" }, details });

  await product.reaches(run, "completed");
  expect((await taskOf(run)).output).toEqual({ by: "second" });
  await initiator().command(`/runs ${run}`);
  await initiator().click("Details", await initiator().waitForMessage(run, { privately: true }));
  await initiator().click("Technical", "modal");
  const shown = textOf(await initiator().waitForModal("Health"));
  expect(shown).toMatch(/gained `?gpu`? · lost `?docker/);
  for (const fact of ["Online", "120 in, 30 out", "/srv/app", "example.com/pull/1", "codex resume 0199"])
    expect(shown).toContain(fact);
  initiator().closeModal();
});

test("a worker that stays silent is offline", async () => {
  const worker = await register("lost", "gone");
  worker.fallSilent();
  const seenAt = new Date(Date.now() - 16_000);
  await product.database.connection
    .collection<any>("workers")
    .updateOne({ _id: worker.id }, { $set: { seenAt } });

  const listed = async (user: string) => (await product.api(user, "GET", "/workers")).body.workers;

  expect(await listed(people.admin)).toContainEqual(
    expect.objectContaining({ name: "gone", health: "offline" }),
  );
  expect(await listed(people.outsider)).toEqual([]);
});

test("a cancellation reaches the worker at its next heartbeat, and so does a deletion", async () => {
  const run = await product.start("canceled");
  const worker = await register("canceled", "busy");
  await worker.claim();

  await product.api(people.initiator, "POST", `/runs/${run}/cancel`);

  expect((await worker.post("/heartbeat")).claim.state).toBe("cancelled");
  expect((await worker.report("complete")).status).toBe(409);
  await product.api(people.initiator, "DELETE", `/runs/${run}`);
  expect((await worker.post("/heartbeat")).claim).toBeNull();
  expect((await worker.report("complete")).status).toBe(409);
});

test("a released task goes to the next worker, with a reply that the first never took", async () => {
  const run = await product.start("given");
  const [first, second] = [await register("given", "first"), await register("given", "second")];
  await first.claim();
  await first.report("ask", { question: "Which region?" });
  await initiator().reply(await initiator().waitForMessage("Which region?", { in: "operations" }), "Dublin");
  await until(async () => (await first.post("/heartbeat")).claim.reply);

  await first.report("release");

  expect(await second.claim()).toMatchObject({
    run,
    prompt: expect.stringMatching(/Fix the build.*region.*Dublin/s),
  });
  expect((await first.report("complete")).status).toBe(409);
  expect((await second.report("complete")).status).toBe(200);
});

test("a pause lets claimed work go on, and holds new claims until it ends", async () => {
  const [busy, idle] = [await register("paused", "busy"), await register("paused", "idle", [], 1)];
  const claimed = await product.start("paused");
  await busy.claim();
  const queued = await product.start("paused");
  const waitsFor = (what: string) =>
    until(async () => (await product.reaches(queued, "queued")).waitingFor?.includes(what));
  await waitsFor("a worker");

  await product.engine.pause("operator");
  const later = await product.start("paused");
  expect((await idle.post("/claims")).claim).toBeNull();
  expect((await product.reaches(later, "queued")).waitingFor).toContain("paused");
  await waitsFor("are paused");
  await busy.report("complete");
  await product.reaches(claimed, "completed");

  await product.engine.unpause();
  expect([(await idle.claim()).run, (await busy.claim()).run]).toEqual([queued, later]);
});

// Last, as it takes the developer out of every pool.
test("only the pool's people may work, and that is checked at every call", async () => {
  const as = (user: string, path: string, body?: object) =>
    product.api(user, "POST", `/workers${path}`, body);
  const run = await product.start("guarded");
  const worker = await register("guarded", "member");
  const claim = await worker.claim();

  expect((await as(people.admin, "", { pool: "guarded", name: "x" })).status).toBe(403);
  expect((await as(people.developer, "", { pool: "gaurded", name: "x" })).body.detail).toContain('"guarded"');
  expect((await as(people.admin, `/${worker.id}/claims/${claim.id}/complete`)).status).toBe(404);
  await Promise.all(product.servers.map(() => product.slack.setGroup("developers", ["reviewer"])));
  await until(async () => (await worker.post("/heartbeat")).status === 403);

  expect((await worker.report("complete")).status).toBe(403);
  expect((await taskOf(run)).status).toBe("in_progress");
});
