import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { finish, replies, type Reply, startModel, use } from "../support/model.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;
let model: Awaited<ReturnType<typeof startModel>>;

const as = (name: string) => product.slack.as(name);
const agent = (more = {}) => ({ work: { agent: { prompt: "Work.", tools: ["ops.lookup"], ...more } } });
const apply = (target: string, more = {}) => ({ call: { tool: "ops.apply", with: { target, ...more } } });
const held = { wait: { for: "1h" } };
const cancel = (run: string) => product.api(people.admin, "POST", `/runs/${run}/cancel`);
const request = (user: string, body: object) =>
  product.api(user, "POST", "/runs", { channel: CHANNEL, ...body });
const lookup = use("ops__lookup", { target: "db" });
/** At the price below, a token costs a thousandth of a dollar. */
const costing = (tokens: number, reply: Reply) => ({
  ...reply,
  usage: { prompt_tokens: tokens, completion_tokens: 0 },
});
const applied = () => product.mcp.calls("apply").map(({ target }: any) => target);

async function raise(run: string, field: string, amount: number) {
  await product.reaches(run, "awaiting_budget");
  await as("admin").openHome();
  await as("admin").click("Raise budget", "home");
  return as("admin").submit({ [field]: amount });
}

beforeAll(async () => {
  model = await startModel();
  product = await startTestProduct({
    workflows: {
      locked: {
        inputs: { service: { type: "string" } },
        lock: "prod/${{ inputs.service }}",
        tasks: { held },
        finally: { tidy: apply("tidy", { delayMs: 1500 }) },
      },
      first: { tasks: agent() },
      second: { tasks: agent() },
      third: { tasks: agent() },
      hasty: { limits: { timeout: "1s" }, tasks: agent(), finally: { tidy: apply("${{ run.outcome }}") } },
      patient: { limits: { timeout: "3s" }, tasks: { rest: { wait: { for: "3.5s" } }, ...agent() } },
      dated: { limits: { deadline: "1s" }, tasks: { held } },
      wordy: { limits: { tokens: 100 }, tasks: agent() },
      costly: { limits: { cost: 0.1 }, tasks: agent() },
      placed: { environments: ["staging", "production"], tasks: { ship: apply("${{ vars.cluster }}") } },
      routed: {
        agents: {
          triage: { prompt: "You triage.", transfers: ["fixer"], delegates: ["scout"] },
          scout: { prompt: "You scout.", tools: ["ops.lookup"] },
          fixer: { prompt: "You fix." },
        },
        tasks: { work: { agent: { prompt: "Work.", use: "triage" } } },
      },
    },
    config: {
      models: { default: { ...model.config, price: { input: 1000, output: 0 } } },
      environments: {
        sandbox: {},
        staging: { vars: { cluster: "stage-1" } },
        production: { vars: { cluster: "prod-1" } },
      },
      limits: { activeRuns: 1, dailyCost: 1000 },
    },
  });
});
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop().then(() => model.stop()));

test("a lock refuses a second run, links the holder's thread, and is freed after finally", async () => {
  const again = (user: string, service = "api") => request(user, { workflow: "locked", inputs: { service } });
  const run = await product.start("locked", { service: "api" });
  await as("initiator").waitForButton("Cancel run");

  for (const name of ["initiator", "outsider"]) await as(name).command("/run locked service=api");
  const told = (name: string) => as(name).waitForMessage("holds the lock", { privately: true });
  expect(textOf(await told("initiator"))).toContain("Open that run");
  expect(textOf(await told("outsider"))).toContain("Open that run");
  expect((await again(people.initiator)).body).toMatchObject({ status: 409, run });
  const { body } = await again(people.outsider);
  expect([body.run, body.thread]).toEqual([undefined, expect.stringContaining(`/archives/${CHANNEL}/`)]);
  expect((await again(people.outsider, "web")).status).toBe(201);

  await cancel(run);
  expect((await again(people.initiator)).status).toBe(409);
  await product.reaches(run, "canceled");
  expect((await again(people.outsider)).status).toBe(201);
});

test("past activeRuns, runs are queued in order and their cards show their position as it changes", async () => {
  const gates: (() => void)[] = [];
  model.script = () => new Promise((resolve) => gates.push(() => resolve(finish())));
  const cardOf = (name: string) =>
    textOf(
      product.slack.messages(CHANNEL).find((message) => !message.thread_ts && message.text.includes(name))!,
    );
  await product.start("first");
  await until(() => gates[0]);

  const second = await product.start("second");
  const third = await product.start("third");

  await product.reaches(third, "queued");
  await expect.poll(() => cardOf("second")).toContain("number 1 in line");
  await expect.poll(() => cardOf("third")).toContain("number 2 in line");
  gates[0]!();
  await product.reaches(second, "running");
  await expect.poll(() => cardOf("third")).toContain("number 1 in line");
  (await until(() => gates[1]))();
  (await until(() => gates[2]))();
  await product.reaches(third, "completed");
});

test("timeout ends a run that works too long, stops its model and runs finally", async () => {
  model.script = () => ({ text: "Thinking", fault: "hang" });

  await product.reaches(await product.start("hasty"), "timed_out");

  await as("initiator").waitForMessage("limits.timeout");
  expect(applied()).toContain("timed_out");
  await expect.poll(() => model.requests.at(-1)!.isClosed).toBe(true);
});

test("waiting counts against the deadline, and not against the timeout", async () => {
  model.script = () => finish();

  const [patient, dated] = await Promise.all([product.start("patient"), product.start("dated")]);

  await product.reaches(dated, "timed_out");
  await as("initiator").waitForMessage("limits.deadline");
  await product.reaches(patient, "completed");
});

test("out of tokens, a run waits until an admin raises its limit above what it has used", async () => {
  model.script = replies(costing(150, lookup), costing(10, finish()));
  const run = await product.start("wordy");
  await product.reaches(run, "awaiting_budget");
  const asked = model.requests.length;

  await as("initiator").click("Raise budget");
  await as("initiator").waitForMessage("Only an admin", { privately: true });
  expect(await raise(run, "New limit, in tokens", 120)).toEqual({
    "New limit, in tokens": "Give a number above 150.",
  });
  expect(model.requests).toHaveLength(asked);
  await as("admin").submit({ "New limit, in tokens": 500 });

  await product.reaches(run, "completed");
});

test("out of cost, a run waits until an admin raises its limit", async () => {
  model.script = replies(costing(200, lookup), costing(10, finish()));
  const run = await product.start("costly");

  await raise(run, "New limit, in USD", 0.5);

  await product.reaches(run, "completed");
});

test("a run starts in the environment it asks for, if its workflow allows that one", async () => {
  const start = (environment?: string) => request(people.initiator, { workflow: "placed", environment });

  for (const environment of [undefined, "Production"])
    await product.reaches((await start(environment)).body.id, "completed");

  expect(applied().slice(-2)).toEqual(["stage-1", "prod-1"]);
  expect((await start("sandbox")).body).toMatchObject({
    status: 400,
    detail: expect.stringContaining("staging"),
  });
});

test("a delegation, a route error and a transfer show on the routing timeline", async () => {
  model.script = replies(
    use("delegate", { agent: "scout", message: "Look at the database." }),
    lookup,
    finish("It is healthy."),
    use("transfer", { agent: "scout", message: "Take it." }),
    use("transfer", { agent: "fixer", message: "Take it." }),
    finish("Fixed."),
  );
  const run = await product.start("routed");
  await product.reaches(run, "completed");

  expect(model.requests.at(-1)!.text).toMatch(/You fix\..*It is healthy\./s);
  await as("initiator").command(`/runs ${run}`);
  await as("initiator").click("Details", await as("initiator").waitForMessage(run, { privately: true }));
  await as("initiator").click("Activity", "modal");
  expect(textOf(await as("initiator").waitForModal("Route error"))).toMatch(
    /\*Delegation.*scout.*Step 1.*\*Tool call.*ops\.lookup.*Step 2.*\*Route error.*\*Transfer.*fixer/s,
  );
});

// Last, since it uses up the day.
test("past the day's cost every run waits, and an admin lets one spend more", async () => {
  model.script = replies(costing(1_000_000, finish()), finish());
  await product.reaches(await product.start("first"), "completed");

  const excused = await product.start("second");
  await raise(excused, "How many more USD this run may spend", 5);

  await product.reaches(excused, "completed");
  const other = await product.start("third");
  await product.reaches(other, "awaiting_budget");
  expect((await product.engine.read(other))!.requests.get("q1")!.deadline! % (24 * 3600_000)).toBe(0);
});
