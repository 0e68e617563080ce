import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../engine/async/clock.js";
import { isFileHost } from "../../bot/file-host.js";
import { people, startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { gated, watch } from "./support.js";

test("a change to a group that no event told of reaches the channel with the next periodic check", async () => {
  const product = await startTestProduct({
    config: { limits: { processTimeout: "1s" } },
    workflows: { payroll: { ...gated({ approvers: { groups: ["sre"] } }), audience: "participants" } },
  });
  onTestFinished(() => product.stop());
  const { slack } = product;
  await slack.setGroup("sre", ["approver"]);
  const { channel, directTo } = await watch(product, await product.start("payroll"));
  await until(() => slack.channel(channel).members.includes(people.approver));

  await slack.setGroup("sre", ["second-approver"], { silently: true });
  await expect.poll(() => slack.channel(channel).members).toContain(people.second);
  expect(slack.channel(channel).members).not.toContain(people.approver);
  await expect.poll(() => directTo("second-approver")).toHaveLength(1);
});

test("a routine check reads the run only if its channel's members have changed", async () => {
  let ahead = 0;
  const product = await startTestProduct({
    config: { limits: { processTimeout: "3s" } },
    deliveryClock: { ...systemClock, now: () => Date.now() + ahead },
    workflows: { payroll: { ...gated(), audience: "participants" } },
  });
  onTestFinished(() => product.stop());
  const { slack, database, engine } = product;
  const { channel, caughtUp } = await watch(product, await product.start("payroll"));
  const venues = database.connection.collection("slack_venues");
  await until(() => venues.findOne({ roster: { $exists: true } }));
  await caughtUp();
  const reads = vi.spyOn(engine, "read");

  ahead += 61_000;
  await until(() => venues.findOne({ checkAt: { $gt: Date.now() + ahead } }));
  expect(slack.calls.map(({ method }) => method)).toContain("conversations.members");
  expect(reads).not.toHaveBeenCalled();

  slack.channel(channel).members.push(people.outsider);
  ahead += 61_000;
  await expect.poll(() => slack.channel(channel).members).not.toContain(people.outsider);
  expect(slack.calls.filter(({ method }) => method === "conversations.kick")).toHaveLength(1);
});

test("the token goes only to the hosts that Slack serves files from", () => {
  const hosts = ["files.slack.com", "files-pri.slack.com", "team.slack.com", "files.slack.com.example.com"];
  expect(hosts.filter((host) => isFileHost(`https://${host}/file`, undefined))).toEqual(hosts.slice(0, 2));
});
