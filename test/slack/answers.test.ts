import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, type Message, type Person, textOf } from "../../playground/index.js";
import { finish, replies, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { cardOf, startApart, stateOf, told } from "./support.js";

const apply = (target: string, more = {}) => ({ tool: "ops.apply", with: { target, amount: 2 }, ...more });
const sre = { approvers: { groups: ["sre"] } };
const agent = { tasks: { work: { agent: { prompt: "Work." } } } };

let product: TestProduct;
let initiator: Person, approver: Person, admin: Person;

beforeAll(async () => {
  product = await startTestProduct({
    mode: "socket",
    workflows: {
      gated: {
        inputs: { target: { type: "string" } },
        tasks: {
          change: { call: apply("${{ inputs.target }}", { approval: { ...sre, editable: ["amount"] } }) },
        },
      },
      form: {
        tasks: {
          ask: {
            form: {
              prompt: "How many?",
              fields: {
                count: { type: "integer", maximum: 9 },
                day: { type: "string", format: "date" },
                sure: { type: "boolean" },
              },
            },
          },
        },
      },
      unlock: { tasks: { open: { call: { tool: "ops.unlock", with: { target: "vault" }, elicits: true } } } },
      lost: {
        tasks: {
          write: { call: { tool: "ops.slow", with: { target: "db" } }, timeout: "1s" },
          next: { needs: ["write"], call: apply("${{ tasks.write.output.id }}") },
        },
      },
      agent,
      chat: { tasks: { work: { agent: { prompt: "Talk.", interactive: true } } } },
    },
  });
  [initiator, approver, admin] = ["initiator", "approver", "admin"].map((name) => product.slack.as(name)) as [
    Person,
    Person,
    Person,
  ];
});
afterEach(() => {
  product.slack.faults.clear();
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

const press = async (person: Person, run: string, label: string) =>
  person.click(label, await cardOf(product, run, label));
const outcomes = async (run: string) =>
  [...(await stateOf(product, run)).requests.values()].map((request) => request.outcome);

test("Reject takes a comment, and a later click is told what happened", async () => {
  const run = await startApart(product, "gated", { target: "rejected" });
  const card = structuredClone(await cardOf(product, run, "Reject"));
  await approver.click("Reject", card);
  await approver.submit({ Comment: "Not today" });
  await product.reaches(run, "rejected");
  expect(await outcomes(run)).toMatchObject([
    { kind: "rejected", by: { id: approver.id }, text: "Not today" },
  ]);
  const second = product.slack.as("second-approver");
  for (const label of ["Approve", "Reject"])
    expect(await told(second, () => second.click(label, card))).toMatch(/rejected/);
});

test("Edit starts from the present value, and only the edited call runs", async () => {
  const run = await startApart(product, "gated", { target: "edited" });
  await press(approver, run, "Edit");
  expect(JSON.stringify(await approver.waitForModal())).toContain('"initial_value":"2"');
  expect(await approver.submit({ amount: null })).toHaveProperty("amount");
  expect(await approver.submit({ amount: 3 })).toBeUndefined();
  await product.reaches(run, "completed");
  expect(product.mcp.calls("apply").filter(({ target }) => target === "edited")).toEqual([
    { target: "edited", amount: 3 },
  ]);
});

test("Reassign refuses the initiator in the form, and then takes another", async () => {
  const run = await startApart(product, "gated", { target: "reassigned" });
  await press(admin, run, "Reassign");
  expect(JSON.stringify(await admin.submit({ "New approver": "initiator" }))).toMatch(/initiator|started/);
  expect(await admin.submit({ "New approver": "developer" })).toBeUndefined();
  await press(product.slack.as("developer"), run, "Approve");
  await product.reaches(run, "completed");
});

test("Show all pages through every character", async () => {
  const marks = Array.from({ length: 30_000 }, (_, index) => `m${index}`);
  const run = await startApart(product, "gated", { target: marks.join(" ") });
  await press(approver, run, "Show all");
  let shown = textOf(await approver.waitForModal("Page 1"));
  while (labelsOf(approver.modal()!).includes("Next")) {
    await approver.click("Next", "modal");
    shown += textOf(approver.modal());
  }
  expect(shown).toContain("m29999");
  approver.closeModal();
  expect(approver.modal()).toBeUndefined();
});

test("a form gives typed values, and one that was answered meanwhile is refused", async () => {
  const run = await startApart(product, "form");
  await press(initiator, run, "Answer");
  expect(await initiator.submit({ count: 10, day: "2027-03-01" })).toEqual({
    count: "This must be at most 9.",
  });
  await initiator.submit({ count: 3 });
  await product.reaches(run, "completed");
  expect(await outcomes(run)).toMatchObject([{ values: { count: 3, day: "2027-03-01", sure: false } }]);

  const canceled = await startApart(product, "form");
  await press(initiator, canceled, "Answer");
  await product.api(admin.id, "POST", `/runs/${canceled}/cancel`);
  await initiator.submit({ count: 3, day: "2027-03-01" });
  expect(textOf(initiator.modal())).toMatch(/closed|withdrawn|cancel/i);
});

test.each([
  ["Answer", { action: "accept", content: { consent: "Allow" } }],
  ["Decline", { action: "decline" }],
  ["Cancel", { action: "cancel" }],
])("%s answers a tool's question", async (label, answer) => {
  const before = product.mcp.calls("answer").length;
  const run = await startApart(product, "unlock");
  await press(initiator, run, "Resume");
  await press(initiator, run, label);
  if (label === "Answer") await initiator.submit({ Consent: "Allow" });
  await expect.poll(() => product.mcp.calls("answer")[before]).toMatchObject(answer);
});

test("It happened asks for the output that later tasks use", async () => {
  const run = await startApart(product, "lost");
  await press(initiator, run, "It happened");
  expect(await initiator.submit({ Output: "{id: 7}" })).toEqual({
    Output: expect.stringContaining("must be JSON"),
  });
  await initiator.submit({ Output: '{"id": "recovered"}' });
  await product.reaches(run, "completed");
  expect(product.mcp.calls("apply")).toContainEqual({ target: "recovered", amount: 2 });
});

test("a canceled run asks whether its write happened, and the answer goes into the audit record", async () => {
  const run = await startApart(product, "lost");
  await cardOf(product, run, "It happened");
  await admin.click("Details", await cardOf(product, run, "Cancel run"));
  await admin.click("Cancel run", "modal");
  await admin.waitForModal("The run is being canceled.");
  await product.reaches(run, "canceled");

  const asking = await cardOf(product, run, "Yes, it happened");
  const thread = () => textOf(product.slack.thread(asking));
  await expect
    .poll(thread)
    .toMatch(/Canceled\* by.*Nobody knows yet.*🛑.*cut short.*Closed\* unanswered.*1 outcome unknown/s);
  const isDirect = ({ channel }: Message) => channel.startsWith("D");
  const question = "Outcome unknown: did";
  const copyFor = (person: Person) =>
    until(() => person.messages().find((one) => isDirect(one) && textOf(one).includes(question)));
  await copyFor(initiator);
  expect(textOf(await admin.openHome())).toContain(question);
  await admin.click("No, it did not", await copyFor(admin));

  await initiator.waitForMessage("It did not happen*, as confirmed");
  await expect.poll(thread).toContain("*Tool calls:* 1 failed");
  await expect.poll(thread).not.toContain("Nobody knows yet");
  await product.engine.projected();
  const audit = await product.database.audit.find({ run }).lean();
  expect(audit).toContainEqual(expect.objectContaining({ type: "invocation", outcome: "failed" }));
  expect(audit).toContainEqual(
    expect.objectContaining({
      decision: "not_happened",
      by: admin.id,
      permits: [expect.objectContaining({ tool: "ops.slow" })],
    }),
  );
});

test("a suggestion can be edited before it is sent, and a choice answers at once", async () => {
  product.model.script = replies(
    use("ask", { question: "Go on?", suggestions: ["No", "Yes"] }),
    use("ask", { question: "Where?", choices: ["East", "West"] }),
    finish(),
  );
  const run = await startApart(product, "agent");
  await press(initiator, run, "Yes");
  expect(JSON.stringify(await initiator.waitForModal())).toContain('"initial_value":"Yes"');
  expect(await outcomes(run)).toEqual([undefined]);
  await initiator.submit({ "Your reply": "Yes, slowly" });
  await press(initiator, run, "West");
  await product.reaches(run, "completed");
  expect(await outcomes(run)).toMatchObject([{ text: "Yes, slowly" }, { text: "West" }]);
});

test("Finish run ends a conversation", async () => {
  product.model.script = replies({ text: "Hello." }, finish());
  const run = await startApart(product, "chat");
  await press(initiator, run, "Finish run");
  expect((await product.reaches(run, "completed")).id).toBe(run);
});

test("a slow click is acknowledged in time as not recorded yet, and then gets its result", async () => {
  const run = await startApart(product, "gated", { target: "slow" });
  const card = await cardOf(product, run, "Approve");
  product.slack.faults.next("users.info", { delayMs: 3200 });
  await approver.click("Approve", card);
  await approver.waitForMessage("not recorded yet", { privately: true });
  await approver.waitForMessage("now recorded", { privately: true });
  await product.reaches(run, "completed");
});

test("a dialog that is slow to prepare takes its place first", async () => {
  const run = await startApart(product, "gated", { target: "slow dialog" });
  const card = await cardOf(product, run, "Reject");
  const newcomer = product.slack.addPerson("newcomer");
  await product.slack.setGroup("sre", ["approver", "second-approver", "newcomer"], { silently: true });
  product.slack.faults.hook = ({ args }) => (args.user === newcomer.id ? { delayMs: 800 } : undefined);
  await Promise.all([newcomer.click("Reject", card), newcomer.waitForModal("One moment")]);
  expect(textOf(await newcomer.waitForModal())).toContain("Comment");
});

test("a slow form stays beneath the notice, so that nothing typed is lost when it fails", async () => {
  const run = await startApart(product, "gated", { target: "slow form" });
  await press(approver, run, "Reject");
  product.slack.faults.next("users.info", { delayMs: 3000 });
  product.slack.faults.always("usergroups.list", "server_error");
  await approver.submit({ Comment: "Typed once" });
  await approver.waitForModal("could not confirm");
  expect(await outcomes(run)).toEqual([undefined]);

  product.slack.faults.clear();
  approver.closeModal();
  await approver.submit();
  await product.reaches(run, "rejected");
  expect(await outcomes(run)).toMatchObject([{ text: "Typed once" }]);
});

test("a decision that Slack cannot confirm is not taken", async () => {
  const run = await startApart(product, "gated", { target: "unconfirmed" });
  const card = await cardOf(product, run, "Approve");
  product.slack.faults.always("usergroups.list", "server_error");
  expect(await told(approver, () => approver.click("Approve", card))).toContain("could not confirm");
  expect(await outcomes(run)).toEqual([undefined]);
});
