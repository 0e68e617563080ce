import { expect, onTestFinished, test } from "vitest";
import { labelsOf } from "../../playground/index.js";
import { people, startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

test("a direct message that is still waiting for its turn when its request closes is not sent", async () => {
  const review = { approval: { approvers: { users: [people.approver] } } };
  const product = await startTestProduct({
    workflows: { early: { tasks: { review } }, late: { tasks: { review } } },
  });
  onTestFinished(() => product.stop());
  const { slack, database } = product;
  const approver = slack.as("approver");
  slack.faults.hook = ({ args }) => (args.channel === approver.id ? { retryAfter: 5 } : undefined);
  await product.start("early");
  await until(() => slack.calls.some(({ fault }) => fault));

  const run = await product.start("late");
  const card = await approver.waitForButton("Approve", { in: await approver.waitForMessage("late") });
  await approver.click("Approve", card);
  await product.reaches(run, "completed");
  await until(() => !labelsOf(card).includes("Approve"));
  slack.faults.clear();

  await until(async () => (await database.runs.countDocuments({ isDirty: true })) === 0);
  const open = approver.privateMessages().filter((message) => labelsOf(message).includes("Approve"));
  expect(open.map(({ text }) => text)).toEqual(["early: Approval needed: review"]);
});
