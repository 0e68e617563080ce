// A run on the real rules, with the test file in the place of the clock, the model and the tools.
import { type Config, configuredRisk, type Environment, environmentsFor, serversOf } from "../config.js";
import type { Attachment, Command, LookedUp, Result, StartOrder } from "../rules/commands.js";
import { decide, decideTogether } from "../rules/decide.js";
import { noUsage } from "../rules/evolve/run.js";
import type { Facts, Wanted } from "../rules/facts.js";
import { wantedLocks } from "../rules/locks/holding.js";
import { taskOf } from "../rules/lookup.js";
import { isUnseen } from "../rules/requests/expiry.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import { personOf } from "../rules/people.js";
import { begin } from "../rules/start.js";
import { type Lookup, LookupsNeeded } from "../workflow/cel-lookups.js";
import { filesNamedIn } from "../workflow/fields/fields.js";
import { splitTool } from "../workflow/tool-names.js";
import type { Call, RunState, Session, TestSetup } from "../rules/state.js";
import { isBackingOff } from "../rules/status.js";
import { wakeAt } from "../rules/wake.js";
import type { JsonObject } from "../workflow/types.js";
import type { Path } from "../workflow/json.js";
import { missingMock, mocksOfTask, playCall, playReply, playTask } from "../runtime/mocks.js";
import { resultLimitOf } from "../runtime/overflow.js";
import { Cast } from "./cast.js";
import { laterEvent, startBy } from "./events.js";
import type { WorkflowTest } from "./parse.js";
import { DEFAULT_START, type WrittenEvent } from "./schema.js";
import { mocksOf, partsOf } from "./setup.js";

/** The test cannot go on. `path` is the place in its file to look at. */
export class Stuck extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}

// Far more than a workflow of the largest size needs; frequent reminders over a long wait can get there.
const MOST_COMMANDS = 200_000;

const anyArguments = { type: "object" };

export class Rehearsal {
  readonly state: RunState;
  readonly cast: Cast;
  now: number;
  private readonly environment: Environment;
  private readonly mocks: TestSetup["mocks"];
  private readonly lostSessions = new Set<string>();
  private readonly notConnected: Set<string>;
  private commands = 0;
  private wanted: Wanted;

  constructor(
    private readonly test: WorkflowTest,
    private readonly config: Config,
  ) {
    const { workflow, innerWorkflows, runId, event } = test;
    const triggered = event && startBy(config, workflow, event);
    if (triggered && "ok" in triggered)
      throw new Stuck(["event"], `The event starts no run: ${triggered.message}`);
    const { inputs, environment } = triggered ?? test;
    this.now = test.startsAt ?? DEFAULT_START;
    this.mocks = mocksOf(test.mocks);
    this.cast = new Cast(test, config);
    this.environment =
      environmentsFor(config, workflow).find(({ name }) => name === (environment ?? name)) ??
      config.environments[0];
    this.notConnected = new Set(test.notConnected);
    for (const server of this.notConnected) {
      if (serversOf(this.environment)[server]?.auth?.grant !== "authorization_code")
        throw new Stuck(
          ["notConnected"],
          `"${server}" is no server that people sign in to. Name one with auth.`,
        );
    }
    const { name, vars } = this.environment;
    const order = {
      workflow,
      innerWorkflows,
      version: 1,
      source: "command",
      ...triggered,
      environment: { name, vars },
      inputs,
      audience: workflow.audience,
      startedIn: "test",
      proposable: test.proposable,
      ...(test.mention && {
        chat: { thread: "0", firstMention: "0", number: 0 },
        mention: { ts: "0", text: test.mention, writtenAt: this.now },
      }),
    } as const;
    const begun = this.begin(runId, { ...order, attachments: this.uploadsFor(workflow.inputs, inputs) });
    if ("ok" in begun)
      throw new Stuck(
        event ? ["event"] : ["inputs", ...Object.keys(begun.fields ?? {}).slice(0, 1)],
        `The run would not start: ${begun.message}`,
      );
    this.state = begun.state;
    this.wanted = begun.wanted;
    if (!this.state.channel) this.decide({ type: "placed", channel: "test" });
  }

  /** Those of the test's files that the values name. */
  uploadsFor(fields: JsonObject, values: JsonObject): Attachment[] {
    return filesNamedIn(fields, values).map((name) => {
      if (!Object.hasOwn(this.test.files, name))
        throw new Stuck(["files"], `The test has no file "${name}". Give its text under files.`);
      const size = Buffer.byteLength(this.test.files[name] ?? "");
      return { name, size, source: {}, blob: { id: name, size, mimeType: "text/plain" } };
    });
  }

  /** Gives the command, and does all the work that follows from it. No time passes. */
  send(command: Command): Result {
    const result = this.decide(command);
    // Nobody's rights change during a test, so the facts at hand are fresh.
    if (!result.ok && result.needs) return this.send({ ...command, confirmed: result.needs });
    for (let next = this.nextReport(); next; next = this.nextReport()) this.decide(next);
    return result;
  }

  sendEvent(event: WrittenEvent): Result {
    const notice = laterEvent(this.config, this.state, event);
    return "ok" in notice ? notice : this.send(notice);
  }

  loseSession(server: string, path: Path): void {
    const live = this.state.serverSessions.get(server)?.live;
    if (!live)
      throw new Stuck(path, `The run has no session with "${server}" yet, or that server's is shared.`);
    this.lostSessions.add(live.id);
    this.send({ type: "tick" });
  }

  connect(server: string, path: Path): void {
    const request = this.skipWaits(() =>
      [...this.state.openRequests].find((open) => open.kind === "sign_in" && open.server === server),
    );
    if (!request)
      throw new Stuck(
        path,
        `The run does not wait for a sign-in to "${server}". List it under notConnected.`,
      );
    this.notConnected.delete(server);
    const by = personOf(this.cast.initiator);
    this.send({ type: "signed_in", request: request.id, generation: 1, by });
  }

  passUntil(time: number): void {
    for (let due = wakeAt(this.state); due !== undefined && due <= time; due = wakeAt(this.state)) {
      this.now = Math.max(due, this.now + 1);
      this.send({ type: "tick" });
    }
    this.now = Math.max(time, this.now);
  }

  /** Lets time pass for as long as a wait, a sleep, a retry or an `until` is under way, or until `find` finds something. */
  skipWaits<Found>(find: () => Found | undefined): Found | undefined {
    for (;;) {
      const found = find();
      const isWaiting =
        isBackingOff(this.state) ||
        [...this.state.openRequests].some((open) => ruleOf(open).status(open)[0] === "scheduled");
      const due = wakeAt(this.state);
      if (found !== undefined || !isWaiting || due === undefined) return found;
      this.passUntil(due);
    }
  }

  private get facts(): Facts {
    const { limits, timezone } = this.config;
    const { mcpServers, httpServers } = this.environment;
    return {
      now: this.now,
      process: "test",
      isLost: (id) => this.lostSessions.has(id),
      hasSessions: (_, server) => !httpServers[server] && mcpServers[server]?.session !== "shared",
      toolNames: (_, server) =>
        Object.keys({ ...this.test.mocks, ...this.test.risk })
          .map(splitTool)
          .flatMap((tool) => (tool.server === server ? tool.name : [])),
      tool: (_, tool) => {
        const { server, name } = splitTool(tool);
        const settings = serversOf(this.environment)[server];
        const as = settings?.auth?.as;
        if (as && this.notConnected.has(server)) {
          const signIn = { server, as, account: server, generation: 0, cause: "new" } as const;
          return { unavailable: `Nobody has connected "${server}".`, as, signIn };
        }
        return {
          description: "",
          inputSchema: httpServers[server]?.operations.get(name)?.inputSchema() ?? anyArguments,
          risk: configuredRisk(settings, name) ?? this.test.risk[tool] ?? "destructive",
          isIdempotent: settings?.idempotent.includes(name) ?? false,
          as,
        };
      },
      hasModel: () => true,
      resultLimit: (name) => resultLimitOf(this.config, name),
      hasRoom: true,
      isPaused: false,
      spentToday: 0,
      limits,
      timezone,
    };
  }

  private decide(command: Command): Result {
    if (++this.commands > MOST_COMMANDS) {
      throw new Stuck(
        [],
        `The run was not over after ${MOST_COMMANDS} events. Shorten its waits and lists, or remind and poll less often.`,
      );
    }
    try {
      const { result, wanted } = decide(this.state, command, this.facts);
      this.wanted = wanted;
      return result;
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      this.tell(error.lookups);
      return this.decide(command);
    }
  }

  private begin(run: string, order: StartOrder): ReturnType<typeof begin> {
    try {
      const onBehalfOf = this.test.for === undefined ? undefined : personOf(this.cast.named(this.test.for));
      return begin(run, { ...order, onBehalfOf }, this.cast.initiator, this.facts);
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      const lookedUp = [...(order.lookedUp ?? []), ...error.lookups.map((lookup) => this.answerTo(lookup))];
      return this.begin(run, { ...order, lookedUp });
    }
  }

  private tell(lookups: Lookup[]): void {
    const notices = lookups.map((lookup) => this.answerTo(lookup));
    this.wanted = decideTogether(this.state, notices, this.facts).wanted;
  }

  private answerTo(lookup: Lookup): LookedUp {
    const valueOf = {
      person: () => ({ email: "", ...personOf(this.cast.find(lookup.name)) }),
      file: () => this.test.files[this.state.files.get(lookup.name)?.blob?.id ?? ""] ?? "",
      url: () => this.test.runUrl,
    };
    return { type: "looked_up", lookup, found: { value: valueOf[lookup.kind]() } };
  }

  private nextReport(): Command | undefined {
    const unseen = [...this.state.openRequests].find(isUnseen);
    if (unseen) return { type: "seen", request: unseen.id, at: this.now };
    const lookups = [...this.wanted.values()].filter((want): want is Lookup =>
      ["person", "file", "url"].includes(want.kind),
    );
    if (lookups.length) {
      this.tell(lookups);
      return { type: "tick" };
    }
    // No other run is there to hold a lock.
    const [lock] = wantedLocks(this.state);
    if (lock !== undefined) return { type: "lock_offered", lock };
    for (const [server, { live }] of this.state.serverSessions) {
      const outcome = { kind: "open", isRebuilt: true } as const;
      if (live?.status === "opening") return { type: "server_session", server, session: live.id, outcome };
    }
    for (const call of this.state.unsettledCalls) if (call.status === "started") return this.outcomeOf(call);
    for (const session of this.state.sessions.values())
      if (session.step) return this.replyIn(session, session.step.id);
    // Without a mock, a signal or a worker is simply waited for.
    for (const request of this.state.openRequests) {
      const mocks = mocksOfTask(this.mocks, this.state, request.task ?? "");
      const report = mocks && playTask(this.mocks, this.state, taskOf(this.state, request));
      const [key = ""] = (report && Object.entries(this.mocks).find(([, list]) => list === mocks)) ?? [];
      if (report?.type === "task_mocked" && report.failure?.kind === "denied")
        throw new Stuck(["mocks", key], report.failure.message);
      if (report) return report;
    }
    return undefined;
  }

  private outcomeOf(call: Call): Command {
    const outcome = playCall(this.mocks, this.state, call, ({ status }) => status === "started");
    if (!outcome) throw new Stuck(["mocks"], missingMock(call));
    return { type: "call_ended", call: call.id, attempt: call.attempt, outcome };
  }

  private replyIn({ assignment }: Session, step: string): Command {
    const task = assignment?.task ?? "";
    const reply = playReply(this.test, this.state, task);
    if (!reply)
      throw new Stuck(["replies"], `The task "${task}" needs the model. Script what it says under replies.`);
    return {
      type: "step_ended",
      step,
      outcome: {
        kind: "reply",
        parts: partsOf(reply, step),
        finishReason: "stop",
        builtinResults: {},
        usage: { ...noUsage(), outputTokens: reply.tokens ?? 0, cost: reply.cost ?? 0 },
      },
    };
  }
}
