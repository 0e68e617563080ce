// The engine as Slack, the API, the CLI and the jobs use it.
import { randomUUID } from "node:crypto";
import { noop, withTimeout } from "es-toolkit";
import type { Logger } from "pino";
import type { Config } from "./config.js";
import type { Directory, Library } from "./ports.js";
import { Queries } from "./queries/index.js";
import { noSuchRun } from "./rules/access.js";
import {
  accepted,
  type Action,
  type Attachment,
  type Notice,
  type Refusal,
  refuse,
  type Result,
} from "./rules/commands.js";
import type { Commit } from "./rules/events.js";
import { type Actor, isAdmin } from "./rules/people.js";
import { newStaffing } from "./rules/requests/staffing.js";
import type { RunState } from "./rules/state.js";
import { act, asPeople, unknownPerson } from "./runtime/acting.js";
import type { Executors } from "./runtime/effects.js";
import { withFirstFiles } from "./runtime/first-files.js";
import { unfinishedIn } from "./runtime/partial-reply.js";
import { setPause } from "./runtime/pause.js";
import { strangersAmong } from "./runtime/lookups.js";
import { Runtime } from "./runtime/runtime.js";
import type { StartRequest } from "./runtime/start-orders.js";
import { runId, type Started, Starter } from "./runtime/starting.js";
import { createRedactor, type Redactor } from "./secrets.js";
import type { SignIns } from "./sign-in/sign-ins.js";
import type { Database } from "./store/database.js";
import { LookupsNeeded } from "./workflow/cel-lookups.js";
import { isShallow, MOST_LEVELS } from "./workflow/json.js";
import type { People } from "./workflow/types.js";

export type { Started, StartRequest };

/** Within the 30 s that process managers usually allow between SIGTERM and SIGKILL. */
const DRAIN_MS = 20_000;
const FLUSH_MS = 5000;

const MOST_INPUT_LEVELS = 100;

/** Starts `run` as another try of `earlier`, by calling `start`, or refuses it. */
export type Retrier = (earlier: RunState, run: string, start: () => Promise<Started>) => Promise<Started>;

export interface EngineOptions {
  database: Database;
  config: Config;
  directory: Directory;
  library: Library;
  logger: Logger;
  /** Without them the engine starts nothing, and leaves that to a server. */
  effects?: Executors;
  signIns?: SignIns;
}

export class Engine {
  readonly queries: Queries;
  readonly config: Config;
  readonly directory: Directory;
  readonly library: Library;
  readonly logger: Logger;
  /** Unset in a command, which has no key. */
  readonly signIns?: SignIns;
  readonly events: Runtime["events"];
  readonly quiet: Runtime["quiet"];
  private readonly database: Database;
  private readonly runtime: Runtime;
  private readonly starter: Starter;
  private readonly redactor: Redactor;
  private retrier: Retrier = (_earlier, _run, start) => start();

  constructor({ database, config, directory, library, logger, effects, signIns }: EngineOptions) {
    this.database = database;
    this.queries = new Queries(database, config, () => this.projected());
    this.config = config;
    this.directory = directory;
    this.library = library;
    this.logger = logger;
    this.signIns = signIns;
    this.runtime = new Runtime(database, config, directory, logger, effects);
    this.events = this.runtime.events;
    this.quiet = this.runtime.quiet;
    this.starter = new Starter(this.runtime, directory, library, (run) => this.read(run));
    this.redactor = createRedactor(config.secrets);
  }

  get isHealthy(): boolean {
    return this.runtime.heartbeat.isFresh;
  }

  get isPaused(): boolean {
    return this.runtime.heartbeat.isPaused;
  }

  async open(): Promise<void> {
    const { runtime } = this;
    if (!runtime.effects) return runtime.projector.recover(Date.now() - 1000);
    await this.retrySetAside();
    await runtime.sweeper.start();
    runtime.heartbeat.isServing = true;
  }

  /** Their logs may have been restored. */
  private async retrySetAside(): Promise<void> {
    const { log, locks } = this.runtime;
    for (const run of await log.setAside.all()) {
      const state = await this.read(run);
      if (!state) this.logger.error({ run }, `Run ${run} is still set aside: its log cannot be read.`);
      else await Promise.all([locks.restore(state), log.setAside.retry(run)]);
    }
  }

  /** Hears out the calls in flight, and hands the rest of the work to the other processes. */
  async close(): Promise<void> {
    const { effects, writer, projector, sweeper, heartbeat, log } = this.runtime;
    heartbeat.isServing = false;
    if (effects) await withTimeout(() => effects.drain(), DRAIN_MS).catch(noop);
    effects?.abandon();
    await withTimeout(() => writer.drained().then(() => this.projected()), FLUSH_MS).catch(noop);
    projector.close();
    log.close();
    await withTimeout(() => sweeper.stop().then(() => heartbeat.leave()), FLUSH_MS).catch(noop);
  }

  /** Why this start would be refused whatever its inputs, so that nobody fills in a form in vain. */
  foreseeStart(actor: Actor, request: Omit<StartRequest, "user" | "inputs">): Promise<Refusal | undefined> {
    return this.starter.foresee(actor, { ...request, user: actor.id, inputs: {} });
  }

  async start(request: StartRequest): Promise<Started> {
    const actor = await asPeople(() => this.directory.actor(request.user));
    const { user, key, inputs, context, link, mention } = request;
    if (!actor)
      return key === undefined ? unknownPerson(user) : this.refuseStart(user, key, unknownPerson(user));
    if ("ok" in actor) return actor;
    if (!isShallow(inputs, MOST_INPUT_LEVELS))
      return refuse("invalid", `The inputs are nested over ${MOST_INPUT_LEVELS} levels deep. Flatten them.`);
    const start = (stored: Attachment[], ownKey = key): Promise<Started> => {
      const attachments = [...(request.attachments ?? []), ...stored];
      return this.starter.start(actor, {
        ...request,
        ...this.redactor.json({ inputs, context, link, mention, attachments }),
        key: ownKey,
      });
    };
    const earlier = link?.kind === "retry" ? await this.read(link.run) : undefined;
    const texts = request.texts && this.redactor.json(request.texts);
    if (!earlier && !texts) return start([]);
    // Files are stored under their run's id, which the key fixes beforehand.
    const ownKey = key ?? randomUUID();
    const run = runId(actor.id, ownKey);
    const startWithFiles = (): Promise<Started> =>
      withFirstFiles(this.runtime.blobs, { earlier, texts }, run, (stored) => start(stored, ownKey));
    return earlier ? this.retrier(earlier, run, startWithFiles) : startWithFiles();
  }

  onRetry(retrier: Retrier): void {
    this.retrier = retrier;
  }

  chatIn(channel: string, thread: string): ReturnType<Starter["chatIn"]> {
    return this.starter.chatIn(channel, thread);
  }

  /** For a caller that refuses a start by itself: makes that the key's answer, unless the key has one. */
  refuseStart(user: string, key: string, refusal: Refusal): Promise<Started> {
    return this.starter.refuseKey(user, key, this.redactor.json(refusal));
  }

  /** Resolves after the commit. `id` is the identity of the click, message or request. */
  async act(run: string, user: string | Actor, action: Action, id?: string): Promise<Result> {
    const { writer, lookups } = this.runtime;
    if (!isShallow(action, MOST_LEVELS))
      return refuse("invalid", `The answer is nested over ${MOST_LEVELS} levels deep. Flatten it.`);
    const endsReplies = action.type === "stop" || action.type === "cancel";
    const redacted = this.redactor.json(
      endsReplies ? { ...action, unfinished: await unfinishedIn(this.database, run) } : action,
    );
    const result = await lookups
      .answering(run, () => act(writer, this.directory, run, user, redacted, id))
      .catch((error: unknown) => {
        if (!(error instanceof LookupsNeeded)) throw error;
        return refuse(
          "unavailable",
          "Nothing was done, because Slack has not given a person, a file or a link that this needs. Try again shortly.",
        );
      });
    const mayBeSetAside = result === noSuchRun || (!result.ok && action.type === "delete");
    return (mayBeSetAside && (await this.actOnSetAside(run, user, action))) || result;
  }

  private async actOnSetAside(
    run: string,
    user: string | Actor,
    { type }: Action,
  ): Promise<Result | undefined> {
    const { log, projector, locks, heartbeat } = this.runtime;
    const actor = typeof user === "string" ? await asPeople(() => this.directory.actor(user)) : user;
    if (!actor || "ok" in actor) return undefined;
    const found = await this.queries.setAside(actor, run);
    if (!found || type !== "delete" || !isAdmin(actor)) return found?.refusal;
    await log.setAside.delete(found.record, actor.id, (id) => projector.erase(id));
    if (heartbeat.isServing) await locks.sweep();
    return accepted;
  }

  tell(run: string, notice: Notice, id?: string): Promise<Result> {
    return this.runtime.writer.submit(run, { ...notice, id });
  }

  /** Up to date with the log or with the position that is `enough`, with no check of access. The state is shared: never change it. */
  read(run: string, enough?: number): Promise<RunState | undefined> {
    return this.runtime.reader.read(run, enough);
  }

  async commits(run: string, after = 0): Promise<Commit[]> {
    return (await this.runtime.log.read(run, after)) ?? [];
  }

  /** Asks the directory who can decide each open approval, which stalls the run or lets it go on. */
  async countApprovers(run: string): Promise<void> {
    const state = await this.read(run);
    const approvals = [...(state?.openRequests ?? [])].filter((request) => request.kind === "approval");
    for (const approval of approvals) {
      const strangers = await strangersAmong(this.directory, approval.excluded);
      for (let who: People | undefined = approval.who; who;) {
        const candidates = await this.directory.members(who);
        const groups = who.groups.map((group) => group.toLowerCase());
        const listed = Object.entries(this.config.groups).flatMap(([name, users]) =>
          groups.includes(name.toLowerCase()) ? users : [],
        );
        if (state && who === approval.who && !newStaffing(state, approval, { candidates, listed, strangers }))
          break;
        const result: Result = await this.runtime.writer.submit(run, {
          type: "count_approvers",
          request: approval.id,
          candidates,
          listed,
          strangers,
          confirmed: { who, others: [] },
        });
        who = result.ok ? undefined : result.needs?.who;
      }
    }
  }

  /** Resolves once this process's commits so far are in the projections. */
  projected(): Promise<void> {
    return this.runtime.projections.flush();
  }

  /** From 1, among the runs that wait for capacity. */
  async queuePosition(run: string): Promise<number | undefined> {
    const { runs } = this.database;
    const { heldSince } = (await runs.findOne({ _id: run, hold: "capacity" }, { heldSince: 1 }).lean()) ?? {};
    if (heldSince === undefined) return undefined;
    const ahead = [{ heldSince: { $lt: heldSince } }, { heldSince, _id: { $lt: run } }];
    return 1 + (await runs.countDocuments({ hold: "capacity", $or: ahead }));
  }

  /** Ticks every run that is due, and returns when the next one is. */
  wakeDue(): Promise<number | undefined> {
    return this.runtime.sweeper.wakeDue();
  }

  pause(by: string, reason?: string): Promise<void> {
    return setPause(this.database, { by, reason, at: Date.now() }, this.config.limits.processTimeout);
  }

  unpause(): Promise<void> {
    return setPause(this.database, undefined, this.config.limits.processTimeout);
  }

  /** `wake` is given the earliest due time of each projected batch, and must make it durable. */
  onWake(wake: (at: number) => Promise<void>): void {
    this.runtime.projector.wakers.push(wake);
  }

  /** `erase` removes its owner's data of a deleted run, and may be called again after a crash. */
  onDelete(erase: (run: string) => Promise<void>): void {
    this.runtime.projector.erasers.push(erase);
  }
}
