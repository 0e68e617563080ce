// What a person can tell from one message, without opening anything else.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, type Person, textOf } from "../../playground/index.js";
import { finish, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const approvers = { groups: ["sre"] };
const fields = {
  region: { title: "Region", type: "string", enum: ["eu", "us"], enumNames: ["Europe", "America"] },
  owner: { title: "Owner", type: "string", format: "user" },
  urgent: { title: "Urgent", type: "boolean" },
};

let product: TestProduct;
let initiator: Person, approver: Person, second: Person;

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      pair: {
        inputs: { service: { type: "string" } },
        tasks: { review: { approval: { approvers, quorum: 2, summary: "Purge the cache." } } },
      },
      page: { inputs: { crew: { type: "array", items: fields.owner } }, tasks: { tell: { say: "Paged." } } },
      survey: { tasks: { ask: { form: { prompt: "Describe the **change**.", fields } } } },
      mend: {
        tasks: {
          work: {
            agent: {
              prompt: "Mend.",
              tools: [{ tool: "ops.apply", approval: { approvers, editable: ["amount"] } }],
            },
          },
        },
      },
      refund: {
        tasks: {
          pay: { call: { tool: "ops.crash", with: { target: "order" } } },
          tell: { needs: ["pay"], say: "${{ tasks.pay.output.receipt }}" },
        },
      },
    },
    model({ toolNames, text }) {
      if (!toolNames.includes("finish_task")) return { text: "Fewer would not do." };
      if (text.includes("applied")) return finish("It is healthy again.");
      return { text: "Six carry the load.", ...use("ops__apply", { target: "db", amount: 6 }) };
    },
  });
  initiator = product.slack.as("initiator");
  approver = product.slack.as("approver");
  second = product.slack.as("second-approver");
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

const direct = (person: Person, match: string | RegExp) => person.waitForMessage(match, { privately: true });

test("a voter's copy asks nothing more, the verdict leads with every voter, and inputs tell runs apart", async () => {
  await product.start("pair", { service: "search" });
  const [copy, other] = [
    await direct(approver, "Purge the cache."),
    await direct(second, "Purge the cache."),
  ];

  await approver.click("Approve", copy);
  await until(() => textOf(copy).includes("You have approved this."));
  expect(labelsOf(copy)).toEqual([]);
  await second.click("Approve", other);

  const verdict = `*Approved* by <@${people.approver}>, <@${people.second}>`;
  await until(() => textOf(copy.blocks![0]).includes(verdict));
  await direct(initiator, /Completed.*service: search/s);
  await initiator.openHome();
  await initiator.click("Runs", "home");
  await initiator.waitForHome("service: search");
});

test("a form is answered from its direct message, which then closes, and the thread has the form's own words", async () => {
  await product.start("survey");
  const copy = await direct(initiator, /Describe the\s*change/);

  await initiator.click("Answer", copy);
  await initiator.submit({ Region: "Europe", Owner: "admin" });

  await initiator.waitForMessage(/Region:\s+Europe\s+Owner:\s+Admin\s+Urgent:\s+No/);
  await until(() => textOf(copy).includes("Answered"));
  expect(labelsOf(copy)).toEqual([]);
});

test("people given as inputs are named on the card, and not mentioned", async () => {
  await product.start("page", { crew: [people.outsider, "U0NOBODY"] });

  await initiator.waitForMessage(/crew:\s+Outsider, U0NOBODY/);
  expect(JSON.stringify(product.slack.messages())).not.toContain(people.outsider);
});

test("a call's copy gives the agent's reason, its consultation the question, and an edit what changed", async () => {
  await product.start("mend");
  const copy = await direct(second, "Six carry the load.");
  const card = await approver.waitForButton("Edit", { in: "operations" });

  await second.reply(card, "Why six?");
  await direct(second, "Only the buttons decide: Approve or Reject.");
  const answer = await second.waitForMessage("Fewer would not do.");
  expect(textOf(product.slack.thread(answer))).toMatch(/Why six\?.*Fewer would not do/s);

  await approver.click("Edit", card);
  await approver.submit({ amount: 7 });
  await until(() => textOf(copy).includes("Changed to `amount: 7`"));
  await direct(initiator, "It is healthy again.");
  await approver.waitForMessage("Tool calls:", { in: card });
  expect(textOf(product.slack.thread(card))).toMatch(/Allowed to run.*✅ `ops.apply`.*Task completed/s);
});

test("It happened says what later tasks read from the output", async () => {
  await product.start("refund");

  await initiator.click("It happened");

  await initiator.waitForModal("They read `receipt` from it.");
});
