// What people decided, and what they were told as they did, wherever it can be read.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { transcriptOf } from "../../views/details/transcript.js";
import { cardOf, rootOf, startApart, stateOf, told } from "../slack/support.js";
import { parse } from "../rules/world.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const review = (quorum: number) => ({ approval: { approvers: { groups: ["sre"] }, quorum } });
const write = (tool: string, target: string) => ({ call: { tool: `ops.${tool}`, with: { target } } });

let product: TestProduct;
const as = (name: string) => product.slack.as(name);

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      pair: { tasks: { review: review(2) } },
      pay: { tasks: { review: review(1), pay: { needs: ["review"], ...write("apply", "invoice") } } },
      silent: {
        tasks: {
          make: write("crash", "account"),
          use: { needs: ["make"], ...write("lookup", "${{ tasks.make.output.id }}") },
        },
      },
      grant: {
        inputs: { who: { type: "string", format: "user" } },
        tasks: {
          why: { title: "Access for ${{ inputs.who }}", form: { fields: { why: { type: "string" } } } },
        },
      },
      merge: {
        tasks: {
          review: {
            approval: {
              ...review(1).approval,
              exclude: { users: ["gone@example.com", people.second], groups: ["authors"] },
            },
          },
        },
      },
      greet: { tasks: { hello: { say: "Hello" } } },
    },
  });
});
afterAll(() => product.stop());
afterEach(() => {
  expect(product.slack.violations).toEqual([]);
});

async function details(run: string, label: string, expected: string, name = "initiator") {
  await as(name).click("Details", await rootOf(product, run));
  await as(name).waitForModal("Started by");
  await as(name).click(label, "modal");
  return textOf(await as(name).waitForModal(expected));
}

async function audited(...filters: string[]) {
  await product.engine.projected();
  const { stdout } = await product.cli("audit", "export", ...filters);
  return stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const successorOf = (run: string) =>
  until(async () => {
    const { runs } = (await product.api(people.admin, "GET", "/runs")).body;
    return runs[0].id !== run && runs[0].source === "follow_up" && (runs[0].id as string);
  });

test("a lapsed vote is told to all, and the record has it, every voter and every reassignment", async () => {
  const run = await startApart(product, "pair");
  const card = await cardOf(product, run, "Approve");
  await told(as("approver"), () => as("approver").click("Approve", card));
  await product.slack.setGroup("sre", ["second-approver", "reviewer"], { silently: true });

  const note = await told(as("second-approver"), () => as("second-approver").click("Approve", card));

  expect(note).toContain("The approval of Approver no longer counts");
  await as("approver").waitForMessage("Your approval no longer counts", { privately: true });
  await as("initiator").waitForMessage(`The vote of <@${people.approver}> lapsed`, { in: card });

  await product.slack.setGroup("sre", ["approver", "second-approver"]);
  for (const to of [people.developer, people.outsider]) {
    const answer = { type: "reassign" as const, to: [to] };
    expect(await product.engine.act(run, people.admin, { type: "answer", request: "q1", answer })).toEqual({
      ok: true,
    });
  }
  await as("outsider").click("Approve", card);

  const steps = [
    ["voted", people.approver, undefined],
    ["lapsed", people.approver, undefined],
    ["voted", people.second, undefined],
    ["reassigned", people.admin, [people.developer]],
    ["reassigned", people.admin, [people.outsider]],
    ["voted", people.outsider, undefined],
    ["approved", people.outsider, undefined],
  ];
  const brief = ({ decision, by, to }: any) => [decision, by, to];
  expect((await product.reaches(run, "completed")).decisions.map(brief)).toEqual(steps);
  expect((await audited("--run", run)).map(brief)).toEqual(steps);
  const transcript = transcriptOf(await stateOf(product, run));
  expect(transcript).toMatch(/approved by Second.*\(U0SECONDAPPROVER\), Outsider \(U0OUTSIDER\)/);
  expect(transcript).toContain("the vote of Approver (U0APPROVER) lapsed");
  expect(transcript).toContain("reassigned by Admin (U0ADMIN) to Developer (U0DEVELOPER)");
  const reassigned = new RegExp(`lapsed[^]*to <@${people.developer}>[^]*to <@${people.outsider}>`);
  expect(await details(run, "Decisions", "voted to approve")).toMatch(reassigned);
  await as("initiator").waitForMessage(reassigned, { in: card });
});

test("the record names who sent again and who vouched, and It happened asks for the key that it needs", async () => {
  const run = await startApart(product, "silent");
  await as("admin").click("Send again", await cardOf(product, run, "Send again"));
  await until(async () => JSON.stringify((await cardOf(product, run, "It happened")).blocks).includes("q2"));

  await as("initiator").click("It happened", await cardOf(product, run, "It happened"));
  expect((await as("initiator").submit({ Output: "It is acct-7" }))?.Output).toContain('lacks "id"');
  expect(await as("initiator").submit({ Output: "{“id”: “acct-7”}" })).toBeUndefined();

  await product.reaches(run, "completed");
  expect(product.mcp.calls("lookup")).toEqual([{ target: "acct-7" }]);
  const named = { tool: "crash", attempts: 2, sentAgainBy: [people.admin], vouchedBy: people.initiator };
  expect(
    (await product.api(people.admin, "GET", `/runs/${run}/invocations`)).body.invocations[0],
  ).toMatchObject(named);
  expect(await audited("--user", people.admin, "--type", "invocation")).toMatchObject([named]);
  const remarks = new RegExp(
    `Send again chosen by <@${people.admin}>[^]*confirmed by <@${people.initiator}>`,
  );
  expect(await details(run, "Tool invocations", "Certificate")).toMatch(remarks);
  expect(await details(run, "Activity", "Tool call")).toMatch(remarks);
  await expect.poll(async () => textOf(await rootOf(product, run))).toMatch(remarks);
  expect(transcriptOf(await stateOf(product, run))).toContain(
    "Send again was chosen by Admin (U0ADMIN).\nNo answer came. Initiator (U0INITIATOR) vouched",
  );
});

test("a run with a write in doubt is deleted only by force", async () => {
  const run = await startApart(product, "silent");
  await product.reaches(run, "needs_recovery");
  await product.api(people.admin, "POST", `/runs/${run}/cancel`);
  await product.reaches(run, "canceled");
  const { status, body } = await product.api(people.admin, "DELETE", `/runs/${run}`);
  expect([status, body.detail]).toEqual([409, expect.stringContaining("whether ops.crash happened")]);
  expect((await product.cli("runs", "delete", run)).stderr).toContain("add --force");
  expect((await product.api(people.admin, "DELETE", `/runs/${run}?force=true`)).status).toBe(204);
});

test("a person goes by name in a task's title, and in the inputs on a request's copy", async () => {
  const start = { workflow: "grant", channel: CHANNEL, inputs: { who: people.admin } };
  const { body } = await product.api(people.initiator, "POST", "/runs", start);
  expect(body.tasks[0].title).toBe("Access for Admin");
  await as("initiator").waitForMessage("`who: Admin`", { privately: true });
});

test("a card says which of those that it excludes are nobody", async () => {
  const run = await startApart(product, "merge");
  await expect
    .poll(async () => textOf(await cardOf(product, run, "Approve")), { timeout: 20_000 })
    .toContain("excludes `gone@example.com`, `authors`, which names nobody");
});

test("in a test run with mocks, every card of a call without one says that it is real", async () => {
  const draft = parse({ tasks: { drop: write("apply", "x".repeat(7000)) } }).workflow!;
  const test = { mocks: { "ops.lookup": [{ result: {} }] } };
  const started = await product.engine.start({
    user: people.developer,
    workflow: { draft, test },
    inputs: {},
    source: "home",
    channel: CHANNEL,
  });
  const reviewer = as("reviewer");

  const run = started.ok ? started.run : "";
  const card = await cardOf(product, run, "Approve");
  const direct = await reviewer.waitForButton("Approve", { privately: true });
  const inbox = await reviewer.openHome();
  await reviewer.click("Show all", card);

  for (const place of [card, direct, inbox, await reviewer.waitForModal("xxx")]) {
    expect(textOf(place)).toContain("This call is real");
    expect(textOf(place)).not.toContain("Mocked");
  }
  expect(direct.text).toContain("for a real call");
  expect(textOf(await rootOf(product, run))).toContain("`ops.apply`  ·  real");
});

test("a follow-up's message is on its card and before its approver, also on another try", async () => {
  const message = "Only pay half <!here>";
  const cancel = async (run: string) => {
    await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
    await product.reaches(run, "canceled");
  };
  let run = await startApart(product, "pay");
  for (const [label, shown, values] of [
    ["Follow up", "Message", { Message: message }],
    ["Try again", message, {}],
  ] as const) {
    await cancel(run);
    await details(run, label, shown);
    await as("initiator").submit(values);
    run = await successorOf(run);

    const card = await cardOf(product, run, "Approve");
    const direct = await until(() =>
      as("approver")
        .privateMessages()
        .find(({ blocks }) => JSON.stringify(blocks).includes(run)),
    );
    for (const place of [await rootOf(product, run), card, direct, await as("approver").openHome()])
      expect(textOf(place)).toContain(message);
    expect(transcriptOf(await stateOf(product, run))).toContain(`Initiator (U0INITIATOR):\n    ${message}`);
  }
});

test("Try again keeps the message and the files that the run began with, also once that run is deleted", async () => {
  const files = [{ name: "invoice.csv", content: "total,120" }];
  await as("initiator").shortcut(await as("admin").say("Please pay this", { files }), "start_from_message");
  await as("initiator").submit({ Workflow: "greet" });
  await as("initiator").waitForModal("invoice.csv");
  await as("initiator").submit();
  const first = await product.newestRun("greet");
  const fileOf = async (run: string) =>
    (await product.api(people.admin, "GET", `/runs/${run}/files/invoice.csv`)).body;
  await product.reaches(first, "completed");
  await expect.poll(() => fileOf(first)).toBe("total,120");

  await details(first, "Try again", "invoice.csv");
  await as("initiator").submit();
  const again = await successorOf(first);
  expect((await product.api(people.admin, "DELETE", `/runs/${first}`)).status).toBe(204);

  expect(await fileOf(again)).toBe("total,120");
  expect(textOf(await rootOf(product, again))).toContain("From the message: “Please pay this”");
});
