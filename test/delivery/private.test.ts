import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { channelNameFor } from "../../bot/delivery/channel/name.js";
import { systemClock } from "../../engine/async/clock.js";
import { labelsOf, textOf } from "../../playground/index.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { call, gated, review, watch } from "./support.js";

let daysAhead = 0;
let product: TestProduct;
beforeAll(async () => {
  const payroll = { ...gated({ approvers: { groups: ["sre"] } }), audience: "participants" };
  product = await startTestProduct({
    // Together the cases come near a minute's edits and new channels.
    slackLimits: { "chat.update": 100, "conversations.create": 40 },
    deliveryClock: { ...systemClock, now: () => Date.now() + daysAhead * 24 * 3_600_000 },
    workflows: {
      payroll,
      twice: {
        audience: "participants",
        tasks: { first: review(), second: { needs: ["first"], ...review({ summary: "Once more" }) } },
      },
      warm: { audience: "participants", tasks: { read: call("lookup", { target: "db" }) } },
    },
  });
});
afterEach(async () => {
  daysAhead = 0;
  product.slack.faults.clear();
  await product.slack.setGroup("sre", ["approver", "second-approver"]);
  expect(product.slack.messages(CHANNEL)).toEqual([]);
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

async function begin() {
  const thread = await watch(product, await product.start("payroll"));
  const members = () =>
    product.slack.channel(thread.channel).members.filter((id) => id !== product.slack.botUserId);
  const holds = (...users: string[]) =>
    until(() => (expect(members().toSorted()).toEqual(users.toSorted()), true));
  return { ...thread, holds };
}

test("one approval and one call take ten writes, the channel and the link to the card included", async () => {
  const { slack } = product;
  await slack.setGroup("sre", ["approver"]);
  // A tool server that is slow to start would show as one more state of the card.
  await product.reaches(await product.start("warm"), "completed");
  await product.slack.as("initiator").waitForMessage("Completed", { privately: true });
  await until(async () => !(await product.database.runs.exists({ isDirty: true })));
  slack.calls.length = 0;
  const { run, root, shows, caughtUp } = await begin();
  const card = await shows("Approval needed");
  await caughtUp();
  expect(JSON.stringify(root.blocks)).toContain(`/p${card.ts.replace(".", "")}`);
  await slack.as("approver").click("Approve", card);
  await product.reaches(run, "completed");
  await caughtUp();
  const writes = slack.calls.filter(({ method }) => /^chat\.|create|invite|kick/.test(method));
  expect(labelsOf(card)).toEqual([]);
  expect(writes.length).toBeLessThanOrEqual(10);
});

test("the channel and the direct messages follow the approver group, and a stall begins and mends", async () => {
  const { slack } = product;
  const { run, channel, holds, directTo } = await begin();
  expect(slack.channel(channel)).toMatchObject({
    is_private: true,
    name: expect.stringMatching(/^payroll-\d{4}-[0-9a-f]{4}$/),
  });
  await holds(people.initiator, people.approver, people.second);
  const copy = await until(() => directTo("approver")[0]);

  await slack.setGroup("sre", []);
  await product.reaches(run, "stalled");
  await holds(people.initiator);
  await until(() => textOf(copy).includes("no longer yours"));
  expect(textOf(copy)).not.toContain("orders-db");
  const alert = await until(() => directTo("admin")[0]);
  expect(labelsOf(alert)).toContain("Reassign");

  await slack.setGroup("sre", ["approver"]);
  await product.reaches(run, "awaiting_approval");
  await holds(people.initiator, people.approver);
  await until(
    () => labelsOf(directTo("approver")[1] ?? {}).includes("Approve") && labelsOf(alert).length === 0,
  );
  await until(() => textOf(copy).includes("asked again"));
});

test("a second approval by the same people reaches them too", async () => {
  const { shows, directTo } = await watch(product, await product.start("twice"));
  await product.slack.as("approver").click("Approve", await shows("Approval needed"));
  expect(
    labelsOf(await until(() => directTo("approver").find((copy) => textOf(copy).includes("Once more")))),
  ).toContain("Approve");
});

test("someone added by hand is removed, or the thread says that Slack refused; a watching admin stays", async () => {
  const { slack } = product;
  const { run, channel, holds, shows } = await begin();
  await product.engine.act(run, people.admin, { type: "watch" });
  await holds(people.initiator, people.approver, people.second, people.admin);
  await slack.as("initiator").invite(channel, "outsider");
  await shows("and was removed");
  await holds(people.initiator, people.approver, people.second, people.admin);

  slack.faults.always("conversations.kick", { error: "restricted_action" });
  await slack.as("initiator").invite(channel, "outsider");
  await shows("Slack refused to remove them (restricted_action)");
  expect(slack.channel(channel).members).toContain(people.outsider);
});

test("a channel whose making was not answered is found, not made again", async () => {
  const before = product.slack.channels().length;
  product.slack.faults.next("conversations.create", "lost_answer");
  await (await begin()).shows("Approval needed");
  expect(product.slack.channels()).toHaveLength(before + 1);
});

test.each([
  ["Deploy.Café  v2", "deploy-cafe-v2"],
  ["展開", "run"],
  ["x".repeat(200), "x".repeat(70)],
])("the channel of %s has a name that Slack takes", (workflow, stem) => {
  expect(channelNameFor(workflow, Date.UTC(2027, 0, 31))).toMatch(new RegExp(`^${stem}-0131-[0-9a-f]{4}$`));
});

test.each(["another run", "a person"])(
  "a name that %s has is given up, even after a lost answer",
  async (owner) => {
    const { slack, database } = product;
    let taken = "";
    const other = slack.addChannel(`of-${owner.split(" ")[1]}`, { isPrivate: true });
    slack.faults.hook = ({ method, args }) => {
      if (method !== "conversations.create" || taken) return undefined;
      other.name = taken = String(args.name);
      if (owner === "a person") return "lost_answer";
      other.creator = slack.botUserId;
      void database.connection.collection("slack_venues").insertOne({ name: taken });
      return "lost_answer";
    };
    const { channel } = await begin();
    expect(slack.channel(channel).name).not.toBe(taken);
  },
);

test("whoever types a start gets a link to its channel, or is told of the wait and sent the link", async () => {
  const { slack } = product;
  const initiator = slack.as("initiator");
  const link = () => `<#${slack.channels().at(-1)!.id}>`;
  const said = () => JSON.stringify(initiator.privateMessages().map(({ blocks }) => blocks));
  await initiator.command("/run warm");
  await until(() => slack.channels().at(-1)!.name.startsWith("warm") && said().includes(link()));

  slack.faults.next("conversations.create", { retryAfter: 2 });
  await initiator.command("/run twice");
  await initiator.waitForMessage("you will be sent the link", { privately: true });
  const sent = await initiator.waitForMessage("has its private channel now", { privately: true });
  expect(JSON.stringify(sent.blocks)).toContain(link());
});

test("programs' runs that wait for their channels say so in lists, and to their initiator once", async () => {
  const { slack } = product;
  slack.faults.next("conversations.create", { retryAfter: 4 }, 2);
  const runs = [await product.start("warm"), await product.start("warm")];
  const told = () =>
    slack
      .as("initiator")
      .privateMessages()
      .filter(({ text }) => text.includes("is waiting for Slack"));
  await until(() => told()[0]);
  const { body } = await product.api(people.initiator, "GET", "/runs?status=queued");
  expect(body.runs.map(({ queuedFor }) => queuedFor)).toEqual(["channel", "channel"]);
  slack.faults.clear();
  for (const run of runs) await product.reaches(run, "completed");
  expect(told()).toHaveLength(1);
});

test("a refused channel ends the run, with the reason sent to its initiator", async () => {
  product.slack.faults.always("conversations.create", { error: "restricted_action" });
  await product.reaches(await product.start("payroll"), "failed");
  const told = await product.slack.as("initiator").waitForMessage("Did not start", { privately: true });
  expect(textOf(told)).toContain("would not create its private channel");
});

test("one refused invitation keeps nobody else out", async () => {
  product.slack.faults.hook = ({ method, args }) =>
    method === "conversations.invite" && String(args.users).includes(people.initiator)
      ? { error: "user_is_restricted" }
      : undefined;
  const { holds, shows } = await begin();
  await holds(people.approver, people.second);
  await shows("Slack refused to add");
  await product.slack.as("initiator").waitForMessage("refused to add you", { privately: true });
});

test("a card is closed by an edit if its click's response URL fails", async () => {
  const card = await (await begin()).shows("Approval needed");
  product.slack.faults.always("response_url", { error: "expired_url" });
  await product.slack.as("approver").click("Approve", card);
  await expect.poll(() => labelsOf(card)).toEqual([]);
});

test("a channel that gets a new id keeps its thread, its replies and its guard", async () => {
  const { slack } = product;
  const { run, root, channel, shows, caughtUp } = await begin();
  const card = await shows("Approval needed");
  await caughtUp();
  await slack.changeChannelId(channel);
  const moved = await watch(product, run);
  expect(moved.channel).not.toBe(channel);
  await slack.as("initiator").reply(root, "Is this safe?");
  await moved.shows("Consultation 1");
  await slack.as("initiator").invite(moved.channel, "outsider");
  await moved.shows("and was removed");
  await slack.as("approver").click("Approve", card);
  await until(() => labelsOf(card).length === 0 && textOf(root).includes("Completed"));
});

test("archiving, a week later, keeps the initiator and whoever decided", async () => {
  const { run, channel, holds, shows, caughtUp } = await begin();
  await product.slack.as("approver").click("Approve", await shows("Approval needed"));
  await product.reaches(run, "completed");
  await caughtUp();
  expect(product.slack.channel(channel).is_archived).toBe(false);

  daysAhead = 7;
  await until(() => product.slack.channel(channel).is_archived);
  await holds(people.initiator, people.approver);
});

test("archiving keeps the person for whom the run was started", async () => {
  const { body } = await product.api(people.initiator, "POST", "/runs", {
    workflow: "warm",
    for: people.outsider,
  });
  const { channel, caughtUp } = await watch(product, body.id);
  await product.reaches(body.id, "completed");
  await caughtUp();
  daysAhead = 7;
  await until(() => product.slack.channel(channel).is_archived);
  expect(product.slack.channel(channel).members).toContain(people.outsider);
});
