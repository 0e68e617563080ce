// The workflows of the mix. Each write names its run and step, so the tool server's record speaks for itself.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { finish, type Script, use } from "../support/model.js";

export const PROCESS_TIMEOUT = 4000;
export const WORKER_TIMEOUT = 8000;
export const SCHEDULE_PERIOD = 10_000;

const numbered = (name: string, count: number) => Array.from({ length: count }, (_, n) => `${name}${n}`);
const idsOf = (names: string[]) => names.map((name) => `U0${name.toUpperCase()}`);

/** Many, because a person does one thing at a time, and a channel takes one post a second. */
export const newcomers = { initiators: numbered("initiator", 20), approvers: numbered("approver", 30) };
export const channelNames = numbered("team", 40);
export const initiators = idsOf(newcomers.initiators);
export const approvers = idsOf(newcomers.approvers);
export const [ADMIN, ROBOT, OUTSIDER] = ["U0ADMIN", "U0DEVELOPER", "U0OUTSIDER"];

export const tokenOf = (user: string) => `chaos-api-token-of-${user}`;

/** The delay keeps a write in flight long enough for a kill to hit it. */
export const WRITE_MS = 500;
const apply = (step: string, needs: string[] = []) => ({
  needs,
  call: { tool: "ops.apply", with: { target: `\${{ run.id }}/${step}`, delayMs: WRITE_MS } },
});
const policy = { approvers: { users: ["${{ inputs.first }}", "${{ inputs.second }}"] }, expires: "1h" };
const gated = (more = {}) => ({
  tasks: { gate: { approval: { ...policy, ...more } }, write: apply("write", ["gate"]) },
});
const passingOn = (task: object) => ({
  tasks: { hear: task, write: apply("write/${{ tasks.hear.output.word }}", ["hear"]) },
});
const agent = (prompt: string, approval: unknown) => ({
  tasks: {
    work: {
      agent: { prompt: `${prompt} for run \${{ run.id }}.`, tools: [{ tool: "ops.apply", approval }] },
    },
  },
});
const lookup = { call: { tool: "ops.lookup", with: { target: "state", delayMs: WRITE_MS } } };

/** Each run has a cluster of its own, which its write does not name: the session knows it. */
const cluster = "cluster-${{ inputs.label }}";
const onClusters = (tool: string, more = {}) => ({
  tool: `clusters.${tool}`,
  with: { run: "${{ run.id }}", delayMs: WRITE_MS, ...more },
});
const clearingAfter = (tool: string) => ({
  tasks: {
    choose: { call: onClusters(tool, { cluster }) },
    gate: { needs: ["choose"], approval: { ...policy, summary: `Clear ${cluster}.` } },
    write: { needs: ["gate"], call: onClusters("clear") },
  },
});
const roam = {
  prompt: `Clear ${cluster} for run \${{ run.id }}.`,
  tools: [
    { tool: "clusters.select", approval: "none" },
    { tool: "clusters.clear", approval: policy },
  ],
};

const add = (step: string, more = {}) => ({
  tool: "ledger.add",
  with: { target: `\${{ run.id }}/${step}`, ...more },
});
const look = { tool: "ledger.look", with: { run: "${{ run.id }}" } };
const gate = { approval: policy };

const runbooks = {
  list: {
    tasks: {
      gate,
      roll: {
        needs: ["gate"],
        each: { in: ["a", "b", "c"], parallel: 2, tasks: { write: apply("item-${{ item }}") } },
      },
    },
    outputs: { written: "${{ size(tasks.roll.output.items) }}" },
  },
  part: { lock: "part/${{ run.id }}", tasks: { write: apply("write") } },
  outer: { tasks: { gate, part: { needs: ["gate"], workflow: { name: "part" } } } },
  queue: { lock: { key: "${{ inputs.key }}", whenHeld: "queue" }, tasks: { write: apply("write") } },
  polling: {
    tasks: {
      poll: { call: { ...look, tool: "ledger.poll" }, until: "output.body.count >= 3", every: "1s" },
      write: { needs: ["poll"], call: add("write") },
    },
  },
  rechecked: {
    tasks: {
      look: { call: look },
      gate: { needs: ["look"], approval: { ...policy, recheck: ["look"] } },
      write: { needs: ["gate"], call: add("write/${{ tasks.look.output.body.version }}") },
    },
  },
  verified: {
    tasks: { write: { call: { ...add("write"), verify: { ...look, happened: "output.body.isWritten" } } } },
  },
  asking: {
    tasks: {
      first: { call: add("first") },
      write: { needs: ["first"], onFailure: "ask", call: add("write", { refuseOnce: true }) },
    },
  },
};

const workflows = {
  ...runbooks,
  approval: gated(),
  private: { ...gated(), audience: "participants" },
  quorum: gated({ quorum: 2 }),
  expiring: gated({ expires: "4s" }),
  unanswered: gated(),
  agent: agent("Make the change", policy),
  question: agent("Ask for the word", "none"),
  form: passingOn({ form: { fields: { word: { type: "string" } } } }),
  signal: passingOn({ signal: { name: "ready", key: "${{ inputs.key }}", from: { users: [ROBOT] } } }),
  worker: passingOn({ worker: { pool: "builders", prompt: "Find the word.", approval: policy } }),
  wait: { tasks: { read: lookup, soak: { wait: { for: "2s" } }, write: apply("write", ["read", "soak"]) } },
  cancel: {
    tasks: {
      write: apply("write"),
      soak: { needs: ["write"], wait: { for: "1h" } },
      late: apply("late", ["soak"]),
    },
  },
  lock: { lock: "${{ inputs.key }}", tasks: { write: apply("write") } },
  selecting: clearingAfter("select"),
  viewing: clearingAfter("view"),
  roaming: { tasks: { work: { agent: roam } } },
  alerted: { tasks: { soak: { wait: { for: "1h" } } } },
  scheduled: { tasks: { write: apply("write") } },
};

export type Kind = keyof typeof workflows;

/** It selects its cluster and clears it, and starts over when it is told that its session was lost. */
function roaming(run: string, cluster: string, messages: any[]) {
  const last = messages.findLast(({ tool_calls }) => tool_calls)?.tool_calls[0].function.name;
  const result = messages.findLast(({ role }) => role === "tool")?.content;
  // Each proposal differs from the last, so that it is not taken for the same write sent twice.
  const args = { run, cluster, delayMs: WRITE_MS + messages.length };
  if (!last || /session .* was lost/.test(result)) return use("clusters__select", args);
  // `clear` ignores the cluster that it is given, which is there for the approvers to see.
  return last === "clusters__select" ? use("clusters__clear", args) : finish();
}

/** It keeps no state, so a step that is taken again gets the same reply. */
export const script: Script = ({ text, messages }) => {
  const run = /for run (\w+)\./.exec(text)![1]!;
  const [, cluster] = /Clear (\S+) for run/.exec(text) ?? [];
  if (cluster) return roaming(run, cluster, messages);
  const hasCalled = (name: string) =>
    messages.some(({ tool_calls = [] }) => tool_calls.some((call: any) => call.function.name === name));
  const write = (step: string) => use("ops__apply", { target: `${run}/${step}`, delayMs: WRITE_MS });
  if (hasCalled("ops__apply")) return finish();
  if (text.includes("Make the change"))
    return {
      text: ["I have looked, ", "and will now ", "make the change."],
      pauseMs: 300,
      ...write("write"),
    };
  if (!hasCalled("ask")) return use("ask", { question: "Which word is it?" });
  return write(`write/${text.match(/word-\w+/g)?.join("+")}`);
};

export function writeProject(dir: string, model: object, servers: object, scheduleChannel: string) {
  mkdirSync(join(dir, "workflows"), { recursive: true });
  const write = (path: string, content: object) =>
    writeFileSync(join(dir, path), stringify(content, { aliasDuplicateObjects: false }));
  write("threadrun.yml", {
    models: { default: model },
    ...servers,
    roles: { admin: { users: [ADMIN] } },
    api: { tokens: [ADMIN, ROBOT, OUTSIDER, ...initiators].map((user) => ({ user, token: tokenOf(user) })) },
    webhooks: { alerts: { as: ROBOT, verify: { bearer: tokenOf(ROBOT) } } },
    workerPools: { builders: { users: [ROBOT] } },
    limits: {
      processTimeout: `${PROCESS_TIMEOUT / 1000}s`,
      workerTimeout: `${WORKER_TIMEOUT / 1000}s`,
      activeRuns: 25,
    },
  });
  const text = { type: "string", optional: true };
  const schedules = [{ cron: `*/${SCHEDULE_PERIOD / 1000} * * * * *`, as: ADMIN, channel: scheduleChannel }];
  const trigger = {
    webhook: "alerts",
    if: 'event.status == "firing"',
    key: "${{ event.key }}",
    cancelIf: 'event.status == "resolved"',
    channel: scheduleChannel,
    inputs: { label: "${{ event.label }}" },
  };
  for (const [name, workflow] of Object.entries(workflows)) {
    write(`workflows/${name}.yml`, {
      name,
      description: `The ${name} workflow`,
      audience: "channel",
      inputs: { label: text, key: text, first: text, second: text },
      ...(name === "scheduled" && { schedules }),
      ...(name === "alerted" && { triggers: [trigger] }),
      ...workflow,
      finally: { cleanup: { call: apply(name === "part" ? "finally/part" : "finally").call } },
    });
  }
}
