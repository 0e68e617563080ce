// No card of the Inbox moves while its page is open.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, textOf, type View } from "../../playground/index.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";

const gated = (quorum: number) => ({
  audience: "participants",
  inputs: { note: { type: "string" } },
  tasks: { review: { approval: { approvers: { groups: ["sre"] }, quorum, summary: "${{ inputs.note }}" } } },
});

let product: TestProduct;
let runs: string[] = [];
beforeAll(async () => {
  product = await startTestProduct({ workflows: { single: gated(1), double: gated(2) } });
  // Slack's requests now go to the two processes in turn.
  await product.serve();
});
afterEach(async () => {
  for (const run of runs) await product.api(people.admin, "POST", `/runs/${run}/cancel`);
  runs = [];
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

async function waiting(workflow: string, ...notes: string[]) {
  for (const note of notes) {
    runs.push(await product.start(workflow, { note }));
    await product.reaches(runs.at(-1)!, "awaiting_approval");
  }
  for (const { engine } of product.servers) await engine!.projected();
}

const act = (user: string, run: string, answer: any) =>
  product.engine.act(run, user, { type: "answer", request: "q1", answer });

const placesOfApprove = ({ blocks }: View) =>
  blocks.flatMap((block, index) => (labelsOf({ blocks: [block] }).includes("Approve") ? index : []));

test.each([
  ["single", "Approved"],
  ["double", "It no longer waits for you"],
])("after Approve on a %s approval, its place holds no other Approve", async (workflow, verdict) => {
  await waiting(workflow, "First", "Second", "Third");
  const approver = product.slack.as("approver");
  const before = await approver.openHome();
  const [, ...others] = placesOfApprove(before);

  await approver.click("Approve", "home");

  const after = await approver.waitForHome(verdict);
  expect([others.length, placesOfApprove(after)]).toEqual([2, others]);
  expect(textOf(after)).toMatch(/First[^]*Second[^]*Third/);
  expect(textOf(await approver.openHome())).not.toContain("First");
});

test("what others have decided keeps its place too, and what is new comes last", async () => {
  await waiting("single", "First", "Second", "Third");
  const approver = product.slack.as("approver");
  const third = placesOfApprove(await approver.openHome())[2]!;
  await act(people.second, runs[0]!, { type: "reject" });
  await waiting("single", "Fourth");

  await approver.click("Approve", "home", { near: "Second" });

  const after = await approver.waitForHome("Fourth");
  expect(textOf(after)).toMatch(/First[^]*Rejected[^]*Second[^]*Approved[^]*Third[^]*Fourth/);
  expect(placesOfApprove(after)).toEqual([third, after.blocks.length - 2]);
});

test("the place of a run that the viewer may no longer read is kept empty", async () => {
  await waiting("single", "Secret", "Second");
  const approver = product.slack.as("approver");
  await approver.openHome();
  await act(people.admin, runs[0]!, { type: "reassign", to: [people.second] });

  await approver.click("Approve", "home", { near: "Second" });

  const after = textOf(await approver.waitForHome("Approved"));
  expect(after).toMatch(/no longer yours to answer[^]*Second/);
  expect(after).not.toContain("Secret");
});
