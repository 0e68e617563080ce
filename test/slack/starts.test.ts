import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, type Person, textOf } from "../../playground/index.js";
import { CHANNEL, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { rootOf, runCount, stateOf, told } from "./support.js";

const tasks = { hold: { wait: { for: "1h" } } };
const inputs = {
  service: { type: "string", enum: ["api", "web"] },
  percent: { type: "integer", minimum: 1, maximum: 50, default: 5 },
  note: { type: "string", optional: true },
  owner: { type: "string", format: "user", optional: true },
};

let product: TestProduct;
let initiator: Person;

beforeAll(async () => {
  product = await startTestProduct({
    config: { slack: { runCommand: "/go" }, environments: { staging: {}, production: {} } },
    workflows: {
      deploy: { inputs, tasks },
      wrapper: { inputs, tasks: { work: { workflow: { name: "restricted" } } } },
      ping: { tasks },
      rerun: { inputs: { workflow: { type: "string", default: "nightly" } }, tasks },
      secret: { audience: "participants", inputs: { why: { type: "string" } }, tasks },
      hidden: { audience: "participants", tasks },
      locked: { lock: "one", tasks },
      vault: { audience: "participants", lock: "four", tasks },
      sealed: { lock: "two", tasks },
      patient: { lock: { key: "three", whenHeld: "queue" }, tasks },
      restricted: { initiators: { groups: ["platform"] }, tasks },
    },
  });
  initiator = product.slack.as("initiator");
});
afterEach(() => {
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

/** The one run that `act` starts. */
async function started(act: () => Promise<unknown>) {
  const before = await runCount(product);
  await act();
  await expect.poll(() => runCount(product)).toBe(before + 1);
  return stateOf(product, await product.newestRun());
}

test("words start a run with typed inputs, and only the initiator is told", async () => {
  const line =
    "/go Deploy SERVICE=Api percent=7 note=“see https://example.com & more” owner=@admin environment=Production";
  let words = "";
  const run = await started(async () => (words = await told(initiator, () => initiator.command(line))));
  expect(run).toMatchObject({ source: "command", channel: CHANNEL, environment: { name: "production" } });
  expect(run.inputs).toEqual({
    service: "api",
    percent: 7,
    note: "see https://example.com & more",
    owner: "U0ADMIN",
  });
  expect(words).toMatch(/Started.*deploy/);
});

test("the picker's choice does not fill an input that is named workflow", async () => {
  await initiator.command("/go");
  await initiator.submit({ Workflow: "rerun" });
  await initiator.waitForModal("nightly");

  expect(initiator.entered("workflow", "modal")).toBe("nightly");
});

test("the picker leads to a form that says who will read, and checks its fields", async () => {
  await initiator.command("/go");
  expect(textOf(await initiator.waitForModal())).not.toContain("restricted");
  await initiator.submit({ Workflow: "deploy" });
  expect(textOf(await initiator.waitForModal("percent"))).toMatch(/v1[^]*Anyone who can read/);
  expect(await initiator.submit({ service: "web", percent: 51 })).toEqual({
    percent: "This must be at most 50.",
  });

  const run = await started(() => initiator.submit({ percent: 50, Environment: "production" }));
  expect([run.inputs, run.environment.name]).toEqual([{ service: "web", percent: 50 }, "production"]);
  expect(initiator.modal()).toBeUndefined();
});

test("a missing input opens the form with the others filled in", async () => {
  await initiator.command("/go deploy percent=9 note=kept");
  const run = await started(() => initiator.submit({ service: "api" }));
  expect(run.inputs).toEqual({ service: "api", percent: 9, note: "kept" });
});

test.each([
  ["initiator", "/go deplyo", 'Did you mean "deploy"?'],
  ["initiator", "/go deploy service=db", "service must be one of: api, web"],
  ["initiator", "/go deploy percent=99", "percent must be at most 50"],
  ["initiator", "/go deploy servce=api", 'Did you mean "service"?'],
  ["initiator", "/go deploy service=api note=two words", "Put quotes around"],
  ["initiator", "/go ping environment=prodction", 'Did you mean "production"?'],
  ["initiator", "/go restricted", "may not start"],
  ["initiator", "/go <!channel>", "no workflow named"],
  ["guest", "/go ping", "requester role"],
  ["guest", "/go", "no workflow that you can start"],
  ["initiator", "/go HELP", "/go deploy service="],
])("%s typing %s starts nothing and reads: %s", async (name, line, words) => {
  const person = product.slack.as(name);
  const before = await runCount(product);
  expect(await told(person, () => person.command(line))).toContain(words);
  expect(await runCount(product)).toBe(before);
});

test("a refused command offers its form, with what was typed", async () => {
  await initiator.command("/go deploy service=db note=kept");
  await initiator.click("Open the form", initiator.privateMessages().at(-1));
  expect((await started(() => initiator.submit({ service: "web" }))).inputs.note).toBe("kept");
});

test.each(["/go ping", "/go deploy"])("%s in a channel without the bot says how to add it", async (line) => {
  expect(await told(initiator, () => initiator.command(line, { channel: "random" }))).toContain("/invite");
});

test("a private run's form says so, and it starts from any channel", async () => {
  await initiator.command("/go secret", { channel: "random" });
  expect(textOf(await initiator.waitForModal())).toContain("Only this run's participants");
  expect((await started(() => initiator.submit({ why: "payroll" }))).audience).toBe("participants");
  await initiator.waitForMessage("Started *secret*", { privately: true });
});

test("an admin who is refused by a private run is led to its Details, and nobody else learns of it", async () => {
  await rootOf(product, (await started(() => initiator.command("/go vault"))).id);
  const [admin, outsider] = [product.slack.as("admin"), product.slack.as("outsider")];
  expect(await told(outsider, () => outsider.command("/go vault"))).not.toMatch(
    /Initiator|Details|Open that/,
  );

  expect(await told(admin, () => admin.command("/go vault"))).toMatch(
    /started by Initiator(?![^]*Open that)/,
  );
  await admin.click("Details", await admin.waitForMessage("holds the lock", { privately: true }));
  expect(labelsOf(await admin.waitForModal("Started by"))).toContain("Watch");
  admin.closeModal();
});

test("a required text that is empty starts nothing, by command, mention or API", async () => {
  const before = await runCount(product);
  expect(await told(initiator, () => initiator.command('/go secret why=""'))).toContain(
    "why must not be empty",
  );
  expect(await told(initiator, () => initiator.mention('secret why=" "'))).toContain("why must not be empty");
  const { body } = await product.api(initiator.id, "POST", "/runs", {
    workflow: "secret",
    inputs: { why: "" },
  });
  expect(body).toMatchObject({ status: 400, errors: { why: "must not be empty" } });
  expect(await runCount(product)).toBe(before);
});

test("what would refuse a start whatever its inputs is said in place of the form", async () => {
  expect(await told(initiator, () => initiator.command("/go wrapper"))).toContain(
    'You may not start "restricted"',
  );
  expect(initiator.modal()?.submit).toBeUndefined();
  if (initiator.modal()) initiator.closeModal();
});

test("a held lock links to its run's thread, for those who can read the channel", async () => {
  const holder = await started(() => initiator.command("/go locked", { channel: "general" }));
  await rootOf(product, holder.id);
  const outsider = product.slack.as("outsider");
  expect(await told(initiator, () => initiator.command("/go locked"))).toContain("Open that run");
  expect(await told(outsider, () => outsider.command("/go locked"))).toMatch(
    /locked, started by Initiator[^]*Open that run/,
  );
  expect(await told(outsider, () => outsider.mention("locked"))).toContain("Open that run");

  const { name: channel } = product.slack.addChannel("inner-circle", { isPrivate: true });
  await rootOf(product, (await started(() => initiator.command("/go sealed", { channel }))).id);
  expect(await told(outsider, () => outsider.command("/go sealed"))).toMatch(
    /holds the lock "two"\. (?![^]*Open that run)/,
  );
  const { body } = await product.api(outsider.id, "POST", "/runs", { workflow: "sealed" });
  expect([body.status, body.run, body.thread]).toEqual([409, undefined, undefined]);
});

test("a start that queues says so, and its card links the run that is ahead", async () => {
  const holder = await started(() => initiator.command("/go patient", { channel: "general" }));
  const { ts } = await rootOf(product, holder.id);
  let words = "";
  const queued = await started(
    async () =>
      (words = await told(initiator, () => initiator.command("/go patient", { channel: "general" }))),
  );
  expect(words).toContain("queued for its lock");
  const card = JSON.stringify((await rootOf(product, queued.id)).blocks);
  expect(card).toMatch(
    new RegExp(`1 run is ahead: <[^|]+/p${ts.replace(".", "")}[^|]*\\|patient> by <@${initiator.id}>`),
  );
});

test("a form whose workflow has changed is shown again before anything starts", async () => {
  await initiator.command("/go secret");
  await initiator.waitForModal("Only this run's participants");
  product.write({
    "workflows/secret.yml": {
      name: "secret",
      description: "Now open",
      audience: "channel",
      inputs: { why: { type: "string" } },
      tasks,
    },
  });
  await product.restart();
  await initiator.submit({ why: "kept" });
  expect(textOf(initiator.modal())).toMatch(/changed while[^]*v2[^]*Anyone who can read/);
  expect(await started(() => initiator.submit())).toMatchObject({ version: 2, inputs: { why: "kept" } });
});

test("the shortcut gives the run the whole message", async () => {
  const text = `Disk is full & rising. ${"Details. ".repeat(400)}The end.`;
  await initiator.shortcut(await product.slack.as("admin").say(text), "start_from_message");
  await initiator.submit({ Workflow: "ping" });
  await initiator.waitForModal("Disk is full");
  expect(await started(() => initiator.submit())).toMatchObject({ source: "shortcut", context: text });
});

test("a secret in a message is not kept while the form is open", async () => {
  const secret = tokenOf(initiator.id);
  await initiator.shortcut(await initiator.say(`The token is ${secret}`), "start_from_message");
  await initiator.submit({ Workflow: "ping" });
  expect(textOf(await initiator.waitForModal("The token is"))).not.toContain(secret);
});

test("a mention starts one run and is answered once, however often it is delivered", async () => {
  const admin = product.slack.as("admin");
  const run = await started(async () => product.slack.redeliver(await admin.mention("deploy service=api")));
  expect(run).toMatchObject({ source: "message", channel: CHANNEL, inputs: { service: "api" } });
  expect(admin.privateMessages().filter((message) => textOf(message).includes("Started"))).toHaveLength(1);
});

test("editing a message into a mention starts nothing", async () => {
  const before = await runCount(product);
  await initiator.edit(await initiator.say("hello"), "@threadrun ping");
  expect(await runCount(product)).toBe(before);
});

test("a direct message starts a private run, or else offers the picker", async () => {
  expect(await started(() => initiator.dm("ping"))).toMatchObject({
    source: "message",
    audience: "participants",
  });

  await initiator.dm("the api is slow, can you look?");
  expect(labelsOf(await initiator.waitForMessage("choose a workflow", { privately: true }))).toEqual([
    "Choose a workflow",
  ]);
  await initiator.click("Choose a workflow", "To start a run");
  await initiator.submit({ Workflow: "ping" });
  await initiator.waitForModal("private channel");
  expect((await started(() => initiator.submit())).context).toBe("the api is slow, can you look?");
});

test("a start in another run's private channel gets a channel of its own", async () => {
  const { channel } = await rootOf(product, await product.start("hidden"));
  await expect.poll(() => product.slack.channel(channel).members).toContain(initiator.id);
  const { id, audience } = await started(() => initiator.command("/go ping", { channel }));
  expect(audience).toBe("participants");
  expect((await rootOf(product, id)).channel).not.toBe(channel);
});
