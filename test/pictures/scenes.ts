// A run for each kind of card. A new kind gets a line here, and so a place on the contact sheets.
import { finish, type Script, use } from "../support/model.js";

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
};

export const model: Script = ({ text, toolNames }) => {
  if (text.includes("wrong key")) return { error: { status: 401, message: "Invalid API key" } };
  if (text.includes("Choose a region"))
    return use("ask", { question: "Where should the replica go?", choices: ["Frankfurt", "Virginia"] });
  const isChat = !toolNames.includes("ops__lookup");
  if (!isChat && !text.includes("healthy"))
    return { text: "I will look it up.", ...use("ops__lookup", { target: "orders-db" }) };
  const table = "| Database | State | Replication lag |\n| - | - | - |\n| `orders-db` | healthy | 40 ms |";
  return { text: `All is **well**:\n\n${table}`, ...(!isChat && finish("The database is healthy.")) };
};
