// Many private runs with a large group of approvers, within Slack's limits and with default settings.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { allowanceOf, UPKEEP } from "../../bot/delivery/slack/fairness.js";
import { slackLimits } from "../../bot/delivery/slack/rate-limiter.js";
import { labelsOf, type Message } from "../../playground/index.js";
import { finish, startModel, use } from "../../test/support/model.js";
import type { Bench } from "../harness/bench.js";
import { range } from "../harness/measure.js";
import { atLeast, atMost, type Row } from "../harness/report.js";
import { gated, type Tasks, workflowFile } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const [RUNS, CALLS, DECIDED, APPROVERS] = [100, 30, 10, 30];
/** When a person types `/run`: soon after the storm breaks, and once it has filled a second minute. */
const TYPED_AT = [5000, 70_000];

/** Names of one length, so that none is a part of another. */
const named = (stem: string, count: number): string[] =>
  range(count).map((index) => `${stem}-${100 + index}`);

const privately = (name: string, tasks: Tasks) => workflowFile(name, tasks, { audience: "participants" });

/** Resolves to the time at which `look` first finds something. */
async function timeUntil(what: string, look: () => unknown, patience = 900_000): Promise<number> {
  for (const end = Date.now() + patience; !look(); await sleep(50)) assert(Date.now() < end, `No ${what}.`);
  return Date.now();
}

async function setUp(bench: Bench, workflows: { name: string }[], config = {}) {
  const { slack, serve } = await setStage(bench, workflows, { config: { ...config, limits: {} } });
  const approvers = named("approver", APPROVERS).map((name) => slack.addPerson(name).id);
  await slack.setGroup("sre", approvers, { silently: true });
  const server = await serve();
  const group = new Set(approvers);
  /** When each approver was first sent a message that names the workflow. */
  function toldOf(workflow: string): Map<unknown, number> {
    const told = slack.calls.filter(
      ({ method, args, error }) =>
        method === "chat.postMessage" &&
        !error &&
        group.has(String(args.channel)) &&
        JSON.stringify(args.blocks).includes(workflow),
    );
    return new Map(told.toReversed().map(({ args, at }) => [args.channel, at]));
  }
  return { slack, server, approvers, toldOf };
}

export async function storm(bench: Bench): Promise<Row[]> {
  const model = await startModel(({ messages, toolNames }) =>
    messages.some(({ role }) => role === "assistant")
      ? finish()
      : use(toolNames.find((name) => name.endsWith("step"))!),
  );
  bench.afterwards(() => model.stop());
  const agent = {
    prompt: "Take the step.",
    tools: ["bench.step"],
    approval: { approvers: { groups: ["sre"] } },
  };
  const [calls, typed] = [named("call", CALLS), named("typed", TYPED_AT.length)];
  const workflows = [
    privately("bulk", gated.tasks),
    ...calls.map((name) => privately(name, { work: { agent } })),
    ...typed.map((name) => privately(name, gated.tasks)),
  ];
  const { slack, server, toldOf } = await setUp(bench, workflows, { models: { default: model.config } });

  const began = Date.now();
  const runOf = new Map<string, string>();
  for (const index of range(RUNS)) {
    // The agents' runs are spread evenly among the others.
    const call = calls.find((_, at) => Math.floor((at * RUNS) / CALLS) === index);
    runOf.set(call ?? "bulk", await server.start(call ?? "bulk"));
  }

  // The storm's own initiator, whom fairness among initiators does nothing for.
  const initiator = slack.as("initiator");
  const waits = await Promise.all(
    typed.map(async (name, index) => {
      await sleep(began + TYPED_AT[index]! - Date.now());
      const typedAt = Date.now();
      await initiator.command(`/run ${name}`);
      const channel = () => slack.channels().find((one) => one.name.startsWith(name));
      const isShown = () =>
        channel()?.members.includes(initiator.id) && slack.messages(channel()).some(hasApprove);
      const [card, notice] = await Promise.all([
        timeUntil("card", isShown),
        timeUntil("notice", () => toldOf(name).size),
      ]);
      return { card: (card - typedAt) / 1000, notice: (notice - typedAt) / 1000 };
    }),
  );

  let untold = 0;
  for (const name of calls) {
    const expiry = async (): Promise<number | undefined> => {
      const { events } = JSON.parse(await server.api(`/runs/${runOf.get(name)}/events`));
      const closing = (events as { status?: string; at: string }[]).find(
        ({ status }) => status === "expired",
      );
      return closing && Date.parse(closing.at);
    };
    while (toldOf(name).size === 0 && !(await expiry())) {
      assert(Date.now() - began < 1_800_000, `${name} neither told anybody nor expired.`);
      await sleep(500);
    }
    if (((await expiry()) ?? Infinity) < Math.min(...toldOf(name).values())) untold++;
  }
  assert.deepEqual(slack.violations, []);

  const title = (what: string): string => `100 private runs with 30 approvers, then /run: s to ${what}`;
  return [
    atMost({ title: title("its card"), ours: [Math.max(...waits.map(({ card }) => card))] }, 5),
    atMost({ title: title("its first notice"), ours: [Math.max(...waits.map(({ notice }) => notice))] }, 10),
    atMost({ title: "Of 30 call approvals among them, those that expire untold", ours: [untold] }, 0),
  ];
}

export async function largeGroup(bench: Bench): Promise<Row[]> {
  const names = named("change", DECIDED);
  const workflows = names.map((name) => privately(name, gated.tasks));
  const { slack, server, approvers, toldOf } = await setUp(bench, workflows);
  const edits = (): number => slack.calls.filter(({ method }) => method === "chat.update").length;
  async function settled(): Promise<void> {
    for (let seen = -1; seen !== slack.calls.length; await sleep(5000)) seen = slack.calls.length;
  }

  await Promise.all(names.map((name) => server.start(name)));
  await timeUntil("notices", () => names.every((name) => toldOf(name).size === APPROVERS));
  await settled();
  assert(slack.messages().filter(hasApprove).length >= DECIDED);

  const began = Date.now();
  await Promise.all(
    names.map(async (name, index) => {
      const approver = slack.as(approvers[index]!);
      await approver.click("Review", await approver.waitForMessage(name, { privately: true }), {
        near: name,
      });
      await approver.click("Approve", await approver.waitForModal("Approve"));
    }),
  );
  const closedAt = await timeUntil("end of the live buttons", () => !slack.messages().some(hasApprove));
  await server.inside.completes(DECIDED);
  await server.inside.isShown();
  assert.deepEqual(slack.violations, []);

  const perMinute = allowanceOf(slackLimits["chat.update"], "closing", UPKEEP, Infinity);
  return [
    atLeast(
      {
        title: "Runs an hour that Slack's edit limit allows, with 30 approvers",
        ours: [(60 * perMinute) / (edits() / DECIDED)],
      },
      900,
    ),
    atMost(
      { title: "Ten such runs decided, s until no Approve is live", ours: [(closedAt - began) / 1000] },
      15,
    ),
  ];
}

const hasApprove = (message: Message): boolean => labelsOf(message).includes("Approve");
