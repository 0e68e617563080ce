// A run for each kind of card. A new kind gets a line here, and so a place on the contact sheets.
import { finish, type Script, use } from "../support/model.js";
import { CHANNEL, people } from "../support/product.js";

interface Scene {
  /** Without it, the scene's name is that of an example. */
  workflow?: object;
  inputs?: object;
  /** What its thread shows once it stands still. */
  shows: string;
}

const only = (title: string, task: object, more = {}) => ({ tasks: { work: { title, ...task } }, ...more });
const agent = (title: string, more = {}) =>
  only(title, { agent: { prompt: title, tools: ["ops.lookup"] } }, more);
const call = (title: string, tool: string, more = {}) =>
  only(title, { call: { tool, with: { target: "orders-db" }, ...more } });

const fields = {
  team: { title: "Team", type: "string", enum: ["Payments", "Search"] },
  owner: { title: "Owner", type: "string", format: "user" },
  from: { title: "From", type: "string", format: "date" },
  urgent: { title: "Urgent", type: "boolean", default: false },
  script: { title: "Script", type: "string", format: "file", optional: true },
};
const change = {
  plan: {
    title: "Plan the change",
    say: "The pool is too small for **peak load**.",
    show: [{ title: "pool.yml", diff: "@@ -1,2 +1,2 @@\n name: orders-db\n-size: 20\n+size: 40" }],
  },
  review: {
    title: "Grow the pool",
    needs: ["plan"],
    approval: { approvers: { groups: ["sre"] }, quorum: 2, changes: "plan", editable: ["amount"] },
  },
  apply: { needs: ["review"], call: { tool: "ops.apply", with: { target: "orders-db", amount: 40 } } },
};

export const scenes: Record<string, Scene> = {
  announce: { inputs: { service: "api", message: "Sign-in pauses on Saturday." }, shows: "Approve" },
  sql: { inputs: { reason: "Find stuck orders", sql: "SELECT * FROM orders" }, shows: "Approve" },
  "rolling-restart": { inputs: { pool: "web" }, shows: "Approve" },
  "db-access": { inputs: { database: "orders", reason: "A refund is stuck" }, shows: "Approve" },
  change: { workflow: { tasks: change }, shows: "Request changes" },
  form: { workflow: only("Name an owner", { form: { fields } }), shows: "Answer" },
  question: { workflow: agent("Choose a region"), shows: "Frankfurt" },
  agent: { workflow: agent("Check the database"), shows: "Completed" },
  stall: { workflow: agent("Meet a wrong key"), shows: "Try again" },
  budget: { workflow: agent("Check on a budget", { limits: { tokens: 1 } }), shows: "Raise budget" },
  timer: { workflow: only("Let it soak", { wait: { for: "2h", wakeEarly: true } }), shows: "Resume" },
  signal: {
    workflow: only("Wait for the build", { signal: { name: "build", key: "4f2a9c1" } }),
    shows: "4f2a9c1",
  },
  worker: {
    workflow: only("Fix the tests", { worker: { pool: "coding", prompt: "Fix them." } }),
    shows: "coding",
  },
  presence: { workflow: call("Unlock the vault", "ops.unlock", { elicits: true }), shows: "Resume" },
  recovery: { workflow: call("Fail over", "fragile.crash"), shows: "It happened" },
  failure: { workflow: call("Check the replica", "ops.broken"), shows: "out of order" },
  "late-failure": {
    workflow: {
      tasks: {
        read: { title: "Read the log", call: { tool: "ops.huge", with: { target: "log", amount: 50_000 } } },
        check: {
          title: "Check the replica",
          needs: ["read"],
          call: { tool: "ops.broken", with: { target: "orders-db" } },
        },
      },
    },
    shows: "out of order",
  },
  oversize: {
    workflow: only("Read the log", {
      call: { tool: "ops.huge", with: { target: "log", amount: 2_000_000 } },
      show: [{ code: "${{ output.text }}" }],
    }),
    shows: "too large",
  },
  expiry: {
    workflow: only("Review in time", {
      approval: { approvers: { groups: ["sre"] }, remind: "2s", expires: "6s" },
    }),
    shows: "Expired",
  },
  unapprovable: {
    workflow: only("Review my own change", { approval: { approvers: { users: [people.initiator] } } }),
    shows: 'Too few people can approve "Review',
  },
  stranger: {
    workflow: only("Review the change", { approval: { approvers: { users: ["left@example.com"] } } }),
    shows: "unknown to Slack",
  },
};

const gated = (group: string) => ({
  tasks: {
    review: { title: "Review the failover", approval: { approvers: { groups: [group] } } },
    apply: {
      title: "Fail over",
      needs: ["review"],
      call: { tool: "ops.apply", with: { target: "orders-db" } },
    },
  },
});
const schedule = (cron: string, as: string) => ({ cron, timezone: "Europe/Berlin", as, channel: CHANNEL });

/** Workflows for the scenes that take more than a start. */
export const props = {
  failover: gated("sre"),
  "private-failover": { ...gated("sre"), audience: "participants" },
  "wide-failover": gated("everyone-on-call"),
  queueing: { ...gated("sre"), lock: { key: "orders-db", whenHeld: "queue" } },
  refusing: { ...gated("sre"), lock: "orders-db" },
  vault: { ...gated("sre"), audience: "participants", lock: "vault" },
  "hand-over": {
    inputs: { to: { title: "New owner", type: "string", format: "user" } },
    tasks: {
      tell: { title: "Tell the team", say: "${{ inputs.to }} takes over." },
      review: {
        title: "Review the hand-over",
        needs: ["tell"],
        approval: { approvers: { groups: ["sre"] }, summary: "Give orders-db to ${{ inputs.to }}" },
      },
    },
  },
  crowded: only("Read the replica", {
    call: { tool: "replica.lookup", with: { target: "db", delayMs: 60_000 } },
  }),
  whoami: only("Look up my account", { call: { tool: "tickets.whoami" } }),
  nightly: only("Say hello", { say: "Hello" }, { schedules: [schedule("0 3 * * 1-5", people.initiator)] }),
  mend: {
    inputs: { report: { title: "Bug report", type: "string", format: "multiline" } },
    tasks: {
      fix: { title: "Fix the bug", worker: { pool: "agents", prompt: "${{ inputs.report }}" } },
      review: {
        title: "Review the fix",
        needs: ["fix"],
        approval: { approvers: { groups: ["sre"] }, changes: "fix" },
        show: [{ diff: "${{ tasks.fix.output.diff }}" }],
      },
    },
  },
};

export const model: Script = ({ text, toolNames }) => {
  if (toolNames.includes("threadrun__write_draft")) return { text: "Who should approve it?" };
  if (text.includes("wrong key")) return { error: { status: 401, message: "Invalid API key" } };
  if (text.includes("Choose a region"))
    return use("ask", { question: "Where should the replica go?", choices: ["Frankfurt", "Virginia"] });
  const isChat = !toolNames.includes("ops__lookup");
  if (!isChat && !text.includes("healthy"))
    return { text: "I will look it up.", ...use("ops__lookup", { target: "orders-db" }) };
  const table = "| Database | State | Replication lag |\n| - | - | - |\n| `orders-db` | healthy | 40 ms |";
  return { text: `All is **well**:\n\n${table}`, ...(!isChat && finish("The database is healthy.")) };
};
