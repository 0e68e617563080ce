import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, call, gated, review, watch } from "./support.js";

let product: TestProduct;
beforeAll(async () => {
  const sre = { approvers: { groups: ["sre"] } };
  const gatedCall = {
    tasks: { work: { agent: { prompt: "Go.", tools: ["ops.apply"], approval: { ...sre, expires: "5m" } } } },
  };
  product = await startTestProduct({
    slackLimits: { "chat.update": 200 },
    model: () => use("ops__apply", { target: "db" }),
    config: { groups: { gone: ["left@example.com"] } },
    workflows: {
      open: gated(sre),
      closed: { ...gated(sre), audience: "participants" },
      long: {
        tasks: {
          review: review(sre),
          change: call("apply", { target: `${"x".repeat(9000)}THE-END` }, { needs: ["review"] }),
        },
      },
      reminded: gated({ remind: "1s" }),
      orphan: gated({ approvers: { groups: ["gone"] } }),
      borrowed: {
        tasks: {
          hold: { title: "Access is open", wait: { for: "1h", wakeEarly: true, wakeLabel: "End it" } },
        },
      },
      gatedCall,
      privateCall: { ...gatedCall, audience: "participants" },
    },
  });
});
afterEach(async () => {
  product.slack.faults.clear();
  // An open approval would ask the next case's group.
  await product.engine.projected();
  for (const { _id } of await product.database.runs.find({ finishedAt: null }).lean())
    await product.engine.act(_id, people.admin, { type: "cancel" });
  expect(product.slack.violations).toEqual([]);
});
afterAll(() => product.stop());

let newcomers = 0;

/** Makes the group `sre` so many people who have had no message yet. */
async function approvers(count: number) {
  const all = Array.from({ length: count }, () => product.slack.addPerson(`many-${++newcomers}`));
  await product.slack.setGroup(
    "sre",
    all.map(({ id }) => id),
  );
  return all;
}

const holdDirectMessages = ({ method, args }) =>
  method === "chat.postMessage" && args.channel.startsWith("U") ? { retryAfter: 1 } : undefined;

const privately = { privately: true };
const requestOf = async (run: string): Promise<any> =>
  until(async () => (await product.engine.read(run))?.requests.get("q1"));

test("five approvers get copies, and six a notice whose Review shows the request as it stands", async () => {
  const { slack } = product;
  const [few] = await approvers(5);
  const first = await begin(product, "open");
  expect(labelsOf(await few.waitForButton("Approve", privately))).toContain("Reject");

  await product.engine.act(first.run, people.admin, { type: "cancel" });
  await first.caughtUp();
  slack.calls.length = 0;

  const many = await approvers(6);
  const { run, caughtUp } = await begin(product, "long");
  const isOurs = (message) => JSON.stringify(message.blocks).includes(run);
  const notices = await Promise.all(many.map((one) => until(() => one.privateMessages().find(isOurs))));
  expect(labelsOf(notices[0])).toContain("Review");
  await caughtUp();

  await many[0].click("Review", notices[0]);
  const dialog = await many[0].waitForModal("THE-END");
  expect(labelsOf(dialog)).toEqual(["Approve", "Reject", "Reassign", "Details"]);
  await many[0].click("Approve", dialog);
  await many[0].waitForModal("Approved");
  await product.reaches(run, "completed");
  await caughtUp();
  expect(slack.calls.filter(({ method }) => method === "chat.update").length).toBeLessThanOrEqual(3);

  await many[1].click("Review", notices[1]);
  expect(labelsOf(await many[1].waitForModal("Approved"))).toEqual(["Details"]);
});

test("many approvers join a private channel by asking, and Review is refused to one who has left the group", async () => {
  const { slack } = product;
  const [joiner, leaver, ...others] = await approvers(7);
  const { run, channel, caughtUp } = await watch(product, await product.start("closed"));
  const members = () => slack.channel(channel).members.filter((id) => id !== slack.botUserId);
  const notice = await joiner.waitForButton("Review", privately);
  await caughtUp();
  expect(members()).toEqual([people.initiator]);

  await product.engine.projected();
  await joiner.command("/runs");
  const list = await until(() => joiner.privateMessages().find((one) => labelsOf(one).includes("Details")));
  expect(textOf(list)).toContain(run);
  expect(JSON.stringify(list.blocks)).not.toContain(`archives/${channel}`);
  await joiner.reply(notice, "What is this?");
  await joiner.waitForMessage("Review has Join channel", privately);
  await joiner.click("Review", notice);
  const dialog = await joiner.waitForModal("orders-db");
  expect(textOf(dialog)).not.toContain("Open the thread");
  await joiner.click("Join channel", dialog);
  await expect.poll(members).toEqual([people.initiator, joiner.id]);

  await slack.setGroup(
    "sre",
    [joiner, ...others].map(({ id }) => id),
  );
  await leaver.click("Review", await leaver.waitForButton("Review", privately));
  await leaver.waitForMessage("no longer yours", privately);
  expect(leaver.modal()).toBeUndefined();

  await joiner.click("Reject", await joiner.waitForModal("Open the thread"));
  await joiner.submit({ Comment: "No" });
  await joiner.waitForModal("Rejected");
  await product.reaches(run, "rejected");
});

test("under a backlog one notice covers several runs, and none is sent twice after a lost answer or a restart", async () => {
  const { slack } = product;
  const many = await approvers(6);
  slack.faults.hook = holdDirectMessages;
  const runs = await Promise.all([1, 2, 3, 4].map(() => begin(product, "open")));
  for (const { run } of runs) await until(async () => (await requestOf(run)).eligible);
  const tries = slack.calls.length;
  await until(() => slack.calls.slice(tries).some(({ args }) => args.channel === many[0].id));
  slack.faults.clear();
  slack.faults.next("chat.postMessage", "lost_answer", 2);
  for (const { caughtUp } of runs) await caughtUp();
  await product.restart();
  await product.database.runs.updateMany({ _id: { $in: runs.map(({ run }) => run) } }, { isDirty: true });
  for (const { caughtUp } of runs) await caughtUp();

  for (const one of many) {
    const notices = one.privateMessages();
    expect(notices.flatMap(labelsOf)).toEqual(Array(4).fill("Review"));
    expect(notices.length).toBeLessThanOrEqual(2);
  }

  const before = many[0].privateMessages().length;
  const shared = many[0].privateMessages().find((one) => labelsOf(one).length > 1);
  const { run } = runs.find((one) => textOf(shared).includes(one.run))!;
  await product.engine.act(run, people.admin, { type: "cancel" });
  await product.engine.act(run, people.admin, { type: "delete" });
  await until(() => expect(many[0].privateMessages().map(textOf).join()).not.toContain(run));
  expect(many[0].privateMessages()).toHaveLength(before);
  expect(many[0].privateMessages().map(textOf).join()).toContain("still wait for you are in the Inbox");
});

test("a call's approval has no deadline until its card is posted, and the card gives the true one with no edit", async () => {
  const { slack } = product;
  await approvers(1);
  slack.faults.always("chat.postMessage", { retryAfter: 1 });
  const run = await product.start("gatedCall");
  const { waitingFor } = await product.reaches(run, "awaiting_approval");
  expect(waitingFor).toMatch(/not been posted to them yet.*Inbox.*admin can cancel/);
  await product.restart();
  expect((await requestOf(run)).deadline).toBeUndefined();

  const postedFrom = Date.now();
  slack.faults.clear();
  const { shows, caughtUp } = await watch(product, run);
  const card = await shows("Approval needed");
  const deadline: number = await until(async () => (await requestOf(run)).deadline);
  await caughtUp();
  expect(deadline).toBeGreaterThanOrEqual(postedFrom + 300_000);
  expect((await product.reaches(run, "awaiting_approval")).waitingFor).not.toContain("posted");
  expect(textOf(card)).toContain(`Expires <!date^${Math.floor(deadline / 1000)}^`);
  expect(slack.calls.filter(({ method, args }) => method === "chat.update" && args.ts === card.ts)).toEqual(
    [],
  );
});

test("a card that many approvers cannot see does not start the time, and their notice does", async () => {
  const { slack } = product;
  const [one] = await approvers(6);
  slack.faults.hook = holdDirectMessages;
  const { run, shows } = await watch(product, await product.start("privateCall"));
  await shows("Approval needed");
  await until(() => slack.calls.filter(({ args }) => args.channel === one.id).length > 1);
  expect((await requestOf(run)).deadline).toBeUndefined();

  slack.faults.clear();
  const notice = await one.waitForButton("Review", privately);
  const deadline: number = await until(async () => (await requestOf(run)).deadline);
  expect(textOf(notice)).toContain(`<!date^${Math.floor(deadline / 1000)}^`);
});

test("reassigning warns of a private run's loss, names both people, and notifies anew when it comes back", async () => {
  const [first] = await approvers(1);
  const second = product.slack.addPerson("stand-in");
  await product.start("closed");
  const copy = await first.waitForButton("Approve", privately);
  await first.click("Reassign", copy);
  await first.waitForModal("You will lose access");
  const errors = await first.submit({
    "New approver": second.id,
    "Others who may decide": [people.initiator],
  });
  expect(Object.keys(errors)).toEqual(["Others who may decide"]);
  await first.submit({ "New approver": second.id, "Others who may decide": [] });

  await expect.poll(() => textOf(copy)).toContain(`<@${first.id}> reassigned it to <@${second.id}>`);
  expect(textOf(copy)).not.toContain("Open the thread");

  await second.click("Reassign", await second.waitForButton("Approve", privately));
  await second.waitForModal();
  await second.submit({ "New approver": first.id });
  expect((await first.waitForButton("Approve", privately)).ts).not.toBe(copy.ts);
  expect(labelsOf(copy)).toEqual([]);
});

test("every reminder closes when its request ends", async () => {
  const { run, directTo } = await begin(product, "reminded");
  const reminders = await until(() => directTo("approver").length >= 3 && directTo("approver").slice(1));
  expect(textOf(reminders[0])).toContain("Reminder");
  await product.engine.act(run, people.admin, { type: "cancel" });
  await expect.poll(() => reminders.every((one) => textOf(one).includes("No longer needed"))).toBe(true);
});

test("a stall for want of approvers names the member whom Slack does not know, and the group", async () => {
  const { shows, directTo } = await begin(product, "orphan");
  const cause = /left@example.com is unknown to Slack.*add approvers to the group gone/;
  expect(textOf(await shows("Stalled:"))).toMatch(cause);
  expect(textOf(await until(() => directTo("initiator")[0]))).toMatch(cause);
});

test("whoever may end a wait is told what it is, and until when", async () => {
  const { run, root, directTo } = await begin(product, "borrowed");
  const message = await until(() => directTo("initiator")[0]);
  const end = Math.floor((await requestOf(run)).deadline / 1000);
  expect(textOf(message)).toContain(`Access is open, until <!date^${end}^`);
  await expect.poll(() => textOf(root)).toMatch(/to go on .*\nUntil then: .*Access is open/);
  await product.slack.as("initiator").click("End it", message);
  await expect.poll(() => labelsOf(message)).toEqual([]);
});

test("the note about a consultation links to it", async () => {
  await approvers(1);
  const { channel, shows, messages } = await begin(product, "open");
  const initiator = product.slack.as("initiator");
  await initiator.reply(await shows("Approval needed"), "Why?");
  const note = await initiator.waitForMessage("The agent answers you", privately);
  const root = messages().find((one) => !one.thread_ts && textOf(one).includes("💬 *Consultation 1*"));
  expect(JSON.stringify(note.blocks)).toContain(`${channel}/p${root.ts.replace(".", "")}|Consultation 1>`);
});
