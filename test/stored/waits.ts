// Every way in which a run can be waiting: how a run gets there, and how it is freed.
import { expect } from "vitest";
import { labelsOf, type Message } from "../../playground/index.js";
import { stdioServer } from "../support/mcp.js";
import { finish, type Script, use } from "../support/model.js";
import { people, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

type Step = (product: TestProduct, run: string) => Promise<unknown>;

interface Wait {
  /** The task that waits. A write follows it, named after the wait. */
  task: object;
  more?: object;
  /** The first format whose database has it, unless all do. */
  since?: number;
  /** What the run shows when it is stored. */
  status: string;
  /** What is done before its start, and after. */
  before?: (product: TestProduct) => unknown;
  after?: Step;
  free?: Step;
}

const isAbout = (message: Message, run: string) => JSON.stringify(message.blocks ?? "").includes(run);

export const rootsOf = ({ slack }: TestProduct, run: string) =>
  slack.messages().filter((one) => !one.thread_ts && !one.channel.startsWith("D") && isAbout(one, run));

const press =
  (user: string, label: string, answers?: Record<string, string | number>): Step =>
  async ({ slack }, run) => {
    const offers = (one: Message) => one.thread_ts && isAbout(one, run) && labelsOf(one).includes(label);
    await slack.as(user).click(label, await until(() => slack.messages().find(offers)));
    if (answers) expect(await slack.as(user).submit(answers)).toBeUndefined();
  };

const reply =
  (text: string, files?: { name: string; content: string }[]): Step =>
  async (product, run) =>
    product.slack.as("initiator").reply(await until(() => rootsOf(product, run)[0]), text, { files });

const inTurn =
  (...steps: Step[]): Step =>
  async (product, run) => {
    for (const step of steps) await step(product, run);
  };

const signal = (product: TestProduct, key: string) =>
  product.api(people.initiator, "POST", "/signals", { name: "ready", key });

/** A new worker claims the pool's task, and reports. */
const work =
  (pool: string, report: string, body: object): Step =>
  async (product) => {
    const post = async (path: string, body = {}) =>
      (await product.api(people.developer, "POST", `/workers${path}`, body)).body;
    const { id } = await post("", { pool, name: "builder" });
    const claim = await until(async () => (await post(`/${id}/claims`)).claim);
    await post(`/${id}/claims/${claim.id}/${report}`, body);
  };

const call = (tool: string, target: string, more = {}) => ({
  call: { tool: `ops.${tool}`, with: { target }, ...more },
});
const agent = (prompt: string, more = {}) => ({ agent: { prompt, ...more } });
const approvers = { groups: ["approvers"] };
const pauseBy = (product: TestProduct) => product.engine.pause("operator");

/** A server with which each run has a session of its own. */
export const cluster = stdioServer();
const isRunning = (pid: number) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

export const ATTACHMENT = "id,name\r\n1,café\r\n";
export const NOTES = "What the agent wrote before it asked.";

/** In the order of their starts: the last four change what later runs could do. */
export const waits: Record<string, Wait> = {
  approval: {
    task: { approval: { approvers } },
    status: "awaiting_approval",
    free: press("approver", "Approve"),
  },
  quorum: {
    task: { approval: { approvers, quorum: 2 } },
    more: { audience: "participants", lock: "production" },
    status: "awaiting_approval",
    after: press("approver", "Approve"),
    free: press("second-approver", "Approve"),
  },
  understaffed: {
    task: { approval: { approvers: { users: [people.initiator] } } },
    status: "stalled",
    free: inTurn(press("admin", "Reassign", { "New approver": "approver" }), press("approver", "Approve")),
  },
  "gated-call": {
    task: agent("Change it.", { tools: ["ops.apply"], approval: { approvers } }),
    status: "awaiting_approval",
    free: press("approver", "Approve"),
  },
  form: {
    task: { form: { fields: { reason: { type: "string" } } } },
    status: "needs_input",
    free: press("initiator", "Answer", { reason: "It is time" }),
  },
  question: {
    task: agent("Take notes."),
    status: "needs_input",
    async after(product, run) {
      await product.reaches(run, "needs_input");
      await reply("Here is the list.", [{ name: "list.csv", content: ATTACHMENT }])(product, run);
      await product.slack.as("initiator").waitForMessage("Anything else?");
    },
    free: reply("That is all."),
  },
  interactive: {
    task: agent("Keep talking.", { interactive: true }),
    status: "needs_input",
    free: press("initiator", "Finish run"),
  },
  presence: {
    task: call("lookup", "presence", { elicits: true }),
    status: "needs_input",
    free: press("initiator", "Resume"),
  },
  elicitation: {
    task: call("unlock", "vault", { elicits: true }),
    status: "needs_input",
    after: inTurn(press("initiator", "Resume"), ({ slack }) =>
      slack.as("initiator").waitForMessage("unlock vault"),
    ),
    free: press("initiator", "Answer", { Consent: "Allow" }),
  },
  recovery: {
    task: { ...call("slow", "recovery"), timeout: "1s" },
    status: "needs_recovery",
    free: press("initiator", "It happened"),
  },
  "send-again": {
    since: 2,
    task: { needs: ["review"], ...call("slow", "send-again"), timeout: "1s" },
    more: { tasks: { review: { approval: { approvers } } } },
    status: "awaiting_approval",
    after: inTurn(press("approver", "Approve"), press("initiator", "Send again")),
    free: inTurn(press("approver", "Approve"), press("initiator", "It happened")),
  },
  "lost-session": {
    since: 2,
    task: { needs: ["review"], call: { tool: "cluster.wipe", with: { target: "staging" } } },
    more: {
      tasks: {
        choose: { call: { tool: "cluster.select", with: { target: "staging" } } },
        review: { needs: ["choose"], approval: { approvers } },
      },
    },
    status: "needs_recovery",
    async after(product, run) {
      await product.reaches(run, "awaiting_approval");
      const { pid } = cluster.received().find(({ tool }) => tool === "select")!;
      process.kill(pid, "SIGKILL");
      await until(() => !isRunning(pid));
      await press("approver", "Approve")(product, run);
    },
    free: press("initiator", "Send anyway"),
  },
  "model-error": { task: agent("Meet an error."), status: "stalled", free: press("initiator", "Try again") },
  budget: {
    task: agent("Spend tokens."),
    more: { limits: { tokens: 10 } },
    status: "awaiting_budget",
    free: press("admin", "Raise budget", { "New limit, in tokens": 1_000_000 }),
  },
  "overdue-timer": { task: { wait: { for: "5m" } }, status: "scheduled" },
  timer: {
    task: { wait: { for: "2 days", wakeEarly: true } },
    status: "scheduled",
    free: press("initiator", "Resume now"),
  },
  sleep: { task: agent("Have a sleep."), status: "scheduled", free: reply("Wake up.") },
  signal: {
    task: { signal: { name: "ready", key: "late" } },
    status: "awaiting_event",
    free: (product) => signal(product, "late"),
  },
  "early-signal": {
    task: { needs: ["delay"], signal: { name: "ready", key: "early" } },
    more: { tasks: { delay: { wait: { for: "5m" } } } },
    status: "scheduled",
    before: (product) => signal(product, "early"),
  },
  "queued-worker": {
    task: { worker: { pool: "idle", prompt: "Build it." } },
    status: "queued",
    free: work("idle", "complete", {}),
  },
  "silent-worker": {
    task: { worker: { pool: "busy", prompt: "Build it." } },
    status: "running",
    after: work("busy", "activity", { text: "Building." }),
    free: inTurn(press("initiator", "Try again"), work("busy", "complete", {})),
  },
  channel: {
    task: { say: "Placed at last." },
    more: { audience: "participants" },
    status: "queued",
    before: ({ slack }) => slack.faults.always("conversations.create", "server_error"),
  },
  "write-in-flight": {
    task: call("slow", "write-in-flight"),
    status: "running",
    free: press("initiator", "It happened"),
  },
  capacity: { task: call("lookup", "capacity"), status: "queued" },
  pause: { task: call("apply", "held"), status: "queued", before: pauseBy },
};

export const config = {
  mcpServers: { cluster: cluster.config },
  limits: { activeRuns: 1, callApprovalExpiry: "7d", elicitationExpiry: "7d" },
  workerPools: { idle: { users: [people.developer] }, busy: { users: [people.developer] } },
};

/** Version 2 writes to other targets, which shows what a stored run goes by. */
export function workflowsAt(version: 1 | 2) {
  const entries = Object.entries(waits).map(([name, { task, more = {} }]) => {
    const { tasks, ...rest } = more as { tasks?: object };
    const write = { needs: ["first"], ...call("apply", `${name} v${version}`) };
    const workflow = { name, description: `Waits for: ${name}`, audience: "channel", ...rest };
    return [`workflows/${name}.yml`, { ...workflow, tasks: { ...tasks, first: task, write } }];
  });
  return Object.fromEntries(entries);
}

/** The model up to the moment that is stored. From then on it only finishes. */
export const script: Script = ({ text }) => {
  if (text.includes("Change it.")) return use("ops__apply", { target: "gated" });
  if (text.includes("Keep talking.")) return { text: "I am listening." };
  if (text.includes("Meet an error.")) return { error: { status: 400 } };
  if (text.includes("Spend tokens.")) return use("note", { text: "Spent." });
  if (text.includes("Have a sleep.")) return use("sleep", { for: "2 days" });
  if (!text.includes("Take notes.")) return finish();
  if (!text.includes(NOTES)) return use("write_file", { name: "notes.md", content: NOTES });
  return use("ask", { question: text.includes("Here is the list.") ? "Anything else?" : "Is there a list?" });
};
