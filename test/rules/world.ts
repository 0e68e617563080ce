// One run driven through the rules alone, with the test as its clock, its people, its tools and its model.
import { stringify } from "yaml";
import type { Action, Answer, Command, Result } from "../../engine/rules/commands.js";
import { decide } from "../../engine/rules/decide.js";
import type { Commit, Event } from "../../engine/rules/events.js";
import { fold } from "../../engine/rules/evolve.js";
import type { Facts } from "../../engine/rules/facts.js";
import { stepOrderOf } from "../../engine/rules/orders.js";
import type { Actor } from "../../engine/rules/people.js";
import { isUnseen } from "../../engine/rules/requests/expiry.js";
import { begin } from "../../engine/rules/start.js";
import type {
  Call,
  CallOutcome,
  Part,
  Request,
  RunState,
  SessionOutcome,
  TestSetup,
} from "../../engine/rules/state.js";
import { statusOf } from "../../engine/rules/status.js";
import { wakeAt } from "../../engine/rules/wake.js";
import { playTestRun } from "../../engine/runtime/mocks.js";
import { formatProblem } from "../../engine/workflow/document.js";
import { innerWorkflowsOf } from "../../engine/workflow/inner-workflows.js";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import { byName, type Workflows } from "../../engine/workflow/kinds/workflow.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";

const person = (id: string, roles: Actor["roles"], groups: string[] = []): Actor => ({
  id: `U0${id.toUpperCase()}`,
  name: id,
  isMember: true,
  roles,
  groups,
});

export const initiator = person("initiator", ["requester", "approver", "developer"], ["sre"]);
export const approver = person("approver", ["approver"], ["sre"]);
export const second = person("second", ["approver"], ["sre"]);
/** In the group, without the role. */
export const member = person("member", [], ["sre"]);
export const admin = person("admin", ["admin"]);
export const reviewer = person("reviewer", ["reviewer"]);
export const outsider = person("outsider", ["requester", "approver"]);

const model = (name: string) => ({
  provider: "openai-compatible",
  model: name,
  baseUrl: "http://127.0.0.1:1",
});

export const config = parseConfig(
  stringify({
    models: { default: model("none"), small: model("small-1") },
    mcpServers: { ops: { command: "none", risk: { lookup: "read" } } },
    workerPools: { coding: { users: [initiator.id] } },
  }),
  "/",
  {},
).config!;

const inputSchema = {
  type: "object",
  properties: { target: { type: "string" }, amount: { type: "number" } },
  required: ["target"],
};

export const sre = { approvers: { groups: ["sre"] } };
export const review = (policy = {}, task = {}) => ({ approval: { ...sre, ...policy }, ...task });
export const call = (tool: string, args: object, task = {}) => ({
  call: { tool: `ops.${tool}`, with: args },
  ...task,
});
export const agent = (options = {}, task = {}) => ({ agent: { prompt: "Work.", ...options }, ...task });
export const use = (name: string, input: any = {}, id = "id"): Part => ({ type: "tool", id, name, input });
export const say = (text: string): Part => ({ type: "text", text });
export const finish = (more = {}) => use("finish_task", { outcome: "completed", summary: "Done.", ...more });

const read = (name: string, file: object, workflows: Workflows | "later") =>
  parseWorkflow(
    stringify({ name, description: "A job", audience: "channel", ...file }),
    `${name}.yml`,
    config,
    { workflows },
  );

/** `others` are the workflows that it may run, by name. */
export function parse(file: object, others: Record<string, object> = {}) {
  const inner = Object.entries(others).map(([name, other]) => read(name, other, "later"));
  const all = byName(inner.flatMap(({ workflow }) => workflow ?? []));
  return { ...(inner.find(({ workflow }) => !workflow) ?? read("job", file, all)), all };
}

export class World {
  state: RunState;
  /** As stored: through JSON. */
  readonly log: Commit[] = [];
  /** Each call as it was logged as started. */
  readonly sent: { task: string; tool: string; args: any }[] = [];
  /** The same calls, each with the server session that it went into. */
  readonly sentInto: { call: Call; session?: string }[] = [];
  private readonly lostSessions = new Set<string>();
  private readonly hasSessions: boolean;
  now = Date.UTC(2027, 0, 4, 9);
  boot = 1;
  playsMocks = true;
  /** Whether each card is posted as soon as its request opens. */
  postsCards = true;
  overrides: Partial<Facts> = {};

  constructor(
    file: object,
    {
      inputs = {},
      test,
      origin,
      hasSessions = false,
      others,
    }: {
      inputs?: any;
      test?: TestSetup;
      hasSessions?: boolean;
      others?: Record<string, object>;
      origin?: object;
    } = {},
  ) {
    this.hasSessions = hasSessions;
    const { workflow, problems, all } = parse(file, others);
    if (!workflow) throw new Error(problems.map(formatProblem).join("\n"));
    const place = {
      audience: workflow.audience,
      startedIn: "C0GENERAL",
      environment: { name: "default", vars: {} },
    };
    const begun = begin(
      "run",
      {
        workflow,
        innerWorkflows: innerWorkflowsOf(workflow, all) as any,
        version: 1,
        inputs,
        source: "command",
        test,
        ...place,
        ...origin,
      },
      initiator,
      this.facts,
    );
    if ("ok" in begun) throw new Error(begun.message);
    this.state = begun.state;
    this.store(begun.events);
  }

  get facts(): Facts {
    const process = `process-${this.boot}`;
    return {
      now: this.now,
      process,
      isLost: (effect, owner) => owner !== process || this.lostSessions.has(effect),
      tool: (_environment, tool) =>
        tool === "ops.dead"
          ? { unavailable: "The server does not answer." }
          : {
              description: "",
              inputSchema,
              risk: tool === "ops.lookup" ? "read" : "write",
              isIdempotent: tool === "ops.revoke",
            },
      toolNames: () => ["lookup", "apply", "restart", "revoke"],
      hasSessions: () => this.hasSessions,
      hasModel: () => true,
      resultLimit: () => 50_000,
      hasRoom: true,
      isPaused: false,
      spentToday: 0,
      limits: config.limits,
      timezone: "UTC",
      ...this.overrides,
    };
  }

  get status() {
    return statusOf(this.state);
  }

  get tasks() {
    return Object.fromEntries([...this.state.tasks].map(([id, { status }]) => [id, status]));
  }

  get open(): Request[] {
    return [...this.state.openRequests];
  }

  get flying() {
    return [...this.state.unsettledCalls].filter(({ status }) => status === "started");
  }

  /** The session with `ops`, while it is being opened. */
  get opening() {
    const live = this.state.serverSessions.get("ops")?.live;
    return live?.status === "open" ? undefined : live;
  }

  get stepping() {
    return [...this.state.sessions.values()].filter(({ step }) => step);
  }

  send(command: Command): Result {
    const { events, result } = decide(this.state, command, this.facts);
    if (!result.ok && result.needs) {
      if (command.id) this.state.seen.delete(command.id);
      if (events.length) this.store(events);
      return this.send({ ...command, confirmed: result.needs });
    }
    if (events.length) this.store(events, command.id);
    return result;
  }

  act(actor: Actor, action: Action, others: Actor[] = []) {
    return this.send({ ...action, actor, others });
  }

  answer(actor: Actor, answer: Answer | Answer["type"], request = this.open[0]!, others: Actor[] = []) {
    return this.act(
      actor,
      {
        type: "answer",
        request: request.id,
        answer: (typeof answer === "string" ? { type: answer } : answer) as Answer,
      },
      others,
    );
  }

  write(actor: Actor, text: string, session = "main") {
    return this.act(actor, { type: "message", session, text, writtenAt: this.now });
  }

  endCall(
    outcome: CallOutcome = { kind: "result", output: { state: "healthy" } },
    { id, attempt } = this.flying[0]!,
  ) {
    return this.send({ type: "call_ended", call: id, attempt, outcome });
  }

  openSession(outcome: SessionOutcome = { kind: "open", isRebuilt: true }) {
    return this.send({ type: "server_session", server: "ops", session: this.opening!.id, outcome });
  }

  loseSession() {
    const live = this.state.serverSessions.get("ops")?.live;
    if (live) this.lostSessions.add(live.id);
    this.pass(0);
  }

  reply(parts: Part | Part[], session = this.stepping[0]!) {
    const usage = { inputTokens: 100, outputTokens: 10, cachedTokens: 0, cost: 0.01 };
    const outcome = {
      kind: "reply" as const,
      parts: [parts].flat(),
      finishReason: "stop",
      builtinResults: {},
      usage,
    };
    return this.send({ type: "step_ended", step: session.step!.id, outcome });
  }

  /** What the model is sent at the step in flight. */
  prompt(session = this.stepping[0]!) {
    return stepOrderOf(this.state, session, this.facts);
  }

  heard(session = this.stepping[0]!) {
    return JSON.stringify(this.prompt(session).history);
  }

  pass(ms = wakeAt(this.state)! - this.now) {
    this.now += ms;
    this.send({ type: "tick" });
  }

  refolded(): RunState {
    return this.log.reduce<RunState | undefined>(
      (state, commit) => fold("run", state, structuredClone(commit)),
      undefined,
    )!;
  }

  /** A new process carries on from the log alone. */
  crash(downFor = 0) {
    this.boot++;
    this.state = this.refolded();
    this.pass(downFor);
  }

  private store(events: Event[], command?: string) {
    this.log.push({
      position: this.state.position,
      at: this.now,
      command,
      events: parseJson(stringifyJson(events)) as Event[],
    });
    for (const event of events) {
      // Without a session to go into, the event only records a try that found no connection.
      if (event.type !== "call_started" || (this.hasSessions && !event.serverSession)) continue;
      const started = this.state.calls.get(event.call)!;
      this.sent.push({ task: started.task, tool: started.tool, args: started.args });
      this.sentInto.push({ call: started, session: event.serverSession });
    }
    const unseen = this.postsCards && this.open.find(isUnseen);
    if (unseen) this.send({ type: "seen", request: unseen.id, at: this.now });
    if (this.playsMocks) for (const [, notice] of playTestRun(this.state, events)) this.send(notice);
  }
}
