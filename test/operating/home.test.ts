import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";

const note = { inputs: { note: { type: "string" } } };
const review = { approval: { approvers: { users: [people.approver] }, summary: "${{ inputs.note }}" } };

let product: TestProduct;
const as = (name: string) => product.slack.as(name);

async function tab(name: string, label: string, expected: string | RegExp) {
  await as(name).openHome();
  await as(name).click(label, "home");
  return as(name).waitForHome(expected);
}

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      rotate: { audience: "participants", ...note, tasks: { review } },
      greet: { tags: ["light"], tasks: { hello: { say: "Hello" } } },
      guarded: { initiators: { users: [people.developer] }, tasks: { hello: { say: "Hello" } } },
    },
  });
});
afterAll(() => product.stop());
afterEach(() => {
  expect(product.slack.violations).toEqual([]);
});

test("every tab has something to say before the first run", async () => {
  expect(textOf(await as("initiator").openHome())).toContain("Nothing is waiting for you");
  expect(labelsOf(as("initiator").home())).not.toContain("Operations");
  await tab("initiator", "Work queue", "The work queue is empty");
  await tab("initiator", "Runs", "You have no runs yet");
  await tab("admin", "Operations", "No run has been started yet");
});

test("Workflows lists what the viewer may start, and Start starts it", async () => {
  expect(textOf(await tab("initiator", "Workflows", "The greet workflow"))).not.toContain("guarded");

  await as("initiator").click("Start", "home", { near: "The rotate workflow" });
  await as("initiator").submit({ note: "Key 0" });

  expect(await product.reaches(await product.newestRun("rotate"), "awaiting_approval")).toMatchObject({
    source: "home",
  });
});

test("the inbox pages oldest first, shows others nothing, and is fresh after a decision in it", async () => {
  const first = await product.newestRun("rotate");
  for (let key = 1; key <= 8; key++)
    await product.reaches(await product.start("rotate", { note: `Key ${key}` }), "awaiting_approval");

  const inbox = textOf(await as("approver").openHome());
  expect(inbox).toContain("Waiting for you (9)");
  expect([...new Set(inbox.match(/Key \d/g))]).toEqual([0, 1, 2, 3, 4, 5, 6, 7].map((key) => `Key ${key}`));
  for (const name of ["initiator", "outsider", "admin"])
    expect(textOf(await as(name).openHome())).not.toContain("Key");
  await as("approver").click("Next", "home");
  await as("approver").waitForHome("Key 8");
  await as("approver").click("Previous", "home");
  await as("approver").waitForHome("Key 0");

  await as("approver").click("Approve", "home");

  await product.reaches(first, "completed");
  expect(textOf(await as("approver").waitForHome("Approved"))).toMatch(/Waiting for you \(8\).*Key 0/s);
  await as("approver").click("Next", "home");
  expect(textOf(await as("approver").waitForHome("Key 8"))).not.toContain("Key 7");
  const reopened = textOf(await as("approver").openHome());
  expect([...new Set(reopened.match(/Key \d/g))]).toEqual(
    [1, 2, 3, 4, 5, 6, 7, 8].map((key) => `Key ${key}`),
  );
});

test("Runs filters and pages, and shows only what the viewer may read", async () => {
  const greetings = await Promise.all(Array.from({ length: 8 }, () => product.start("greet")));
  const oldest = (await product.api(people.admin, "GET", "/runs")).body.runs.at(-1).id;
  const initiator = as("initiator");

  expect(textOf(await tab("initiator", "Runs", greetings[0]!))).not.toContain(oldest);
  await initiator.click("Next", "home");
  await initiator.waitForHome(oldest);
  await initiator.choose("Tag", "light", "home");
  expect(textOf(await initiator.waitForHome(greetings[0]!))).not.toContain("*rotate*");
  await initiator.choose("Status", "Failed", "home");
  await initiator.waitForHome("No run that you can read matches");
  await initiator.click("Clear filters", "home");
  await initiator.waitForHome(greetings[0]!);
  expect([initiator.entered("Tag", "home"), initiator.entered("Status", "home")]).toEqual([
    "Any tag",
    "Any status",
  ]);

  expect(textOf(await tab("approver", "Runs", oldest))).not.toContain(greetings[0]);
  await tab("outsider", "Runs", "You have no runs yet");
  await tab("initiator", "Work queue", "Work queue (17)");
});

test("an admin joins a private run with Watch", async () => {
  const state = (await product.engine.read(await product.newestRun("rotate")))!;
  await tab("admin", "Runs", state.id);

  await as("admin").click("Watch", "home", { near: state.id });

  await product.slack.waitFor("the admin to be invited", () =>
    product.slack.channel(state.channel!).members.includes(people.admin),
  );
  expect(product.slack.channel(state.channel!).members).not.toContain(people.outsider);
});

test("Operations shows the counts and the pause, and only to admins", async () => {
  await product.engine.pause("operator", "Change freeze <!channel>");
  const home = structuredClone(await tab("admin", "Operations", "Change freeze"));
  await product.engine.unpause();

  expect(textOf(home)).toContain("*rotate*\n9 started · 8 active\n1 finished · 0 failed");
  expect(JSON.stringify(home)).not.toContain("<!channel>");
  await as("outsider").openHome();
  await as("outsider").click("Operations", home);
  expect(textOf(await as("outsider").openHome())).not.toContain("started");
});

test.each([
  ["help", "`workflow=NAME`"],
  ["needs recovery", "matches `status=needs_recovery`"],
  ["greet status=Timed out", "matches `workflow=greet` `status=timed_out`"],
  ["waiting for budget", "matches `status=awaiting_budget`"],
  ["ROTATE  Completed", "`workflow=ROTATE` `status=completed`"],
  ["status: “Timed out”", "matches `status=timed_out`"],
  ["status=faild", 'Did you mean "failed"?'],
  ["gret", 'Did you mean "greet"?'],
  ["greet rotate", "were both read as the workflow"],
])("/runs %s", async (typed, answer) => {
  await as("initiator").command(`/runs ${typed}`);
  expect(await as("initiator").waitForMessage(answer, { privately: true })).toHaveProperty(
    "visibleTo",
    people.initiator,
  );
});

test("/runs goes on to older runs, and tells an outsider nothing of a run's id", async () => {
  const oldest = (await product.api(people.admin, "GET", "/runs")).body.runs.at(-1).id;

  await as("admin").command("/runs");
  await as("admin").click("Older runs");
  await as("admin").waitForMessage(oldest, { privately: true });
  await as("outsider").command(`/runs ${oldest}`);

  expect(labelsOf(await as("outsider").waitForMessage("No workflow, status or run of yours"))).toEqual([]);
});
