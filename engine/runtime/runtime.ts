// Joins the pure rules to the log, the executors and the other processes.
import { EventEmitter } from "node:events";
import type { Logger } from "pino";
import { type Config, environmentNamed } from "../config.js";
import type { Commit, Event } from "../rules/events.js";
import type { Blobs } from "../ports.js";
import type { Facts } from "../rules/facts.js";
import type { RunState } from "../rules/state.js";
import { createBlobs } from "../store/blobs.js";
import type { Database } from "../store/database.js";
import { Log } from "../store/log.js";
import { Projector } from "../store/projector.js";
import type { RunRecord } from "../store/records.js";
import { Backlog } from "./backlog.js";
import { Capacity } from "./capacity.js";
import { resultLimitOf } from "./overflow.js";
import { Effects, type Executors } from "./effects.js";
import { Presence } from "./presence.js";
import { SessionWatch } from "./session-watch.js";
import { Spending } from "./spending.js";
import { Sweeper } from "./sweeper.js";
import { type Surroundings, Writer } from "./writer.js";

export interface EngineEvents {
  projected: [runs: RunRecord[]];
  draft: [draft: { run: string; step: string; text: string }];
  committed: [state: RunState, events: Event[]];
}

export class Runtime implements Surroundings {
  readonly events = new EventEmitter<EngineEvents>().setMaxListeners(0);
  readonly wakers: ((at: number) => Promise<void>)[] = [];
  readonly erasers: ((run: string) => Promise<void>)[] = [];
  readonly log: Log;
  readonly writer: Writer;
  readonly projector: Projector;
  readonly backlog: Backlog;
  readonly presence: Presence;
  readonly capacity: Capacity;
  readonly sweeper: Sweeper;
  readonly effects: Effects | undefined;
  readonly sessionWatch: SessionWatch | undefined;
  readonly spending: Spending;
  readonly blobs: Blobs;
  /** Only then does this process start effects. */
  isServing = false;
  private readonly discovering = new Set<string>();

  constructor(
    readonly database: Database,
    readonly config: Config,
    readonly logger: Logger,
    private readonly executors?: Executors,
  ) {
    this.blobs = executors?.blobs ?? createBlobs(database.connection);
    this.erasers.push((run) => this.blobs.deleteRun(run));
    this.log = new Log(database, logger);
    this.writer = new Writer(this.log, this);
    this.presence = new Presence(database, config.limits.processTimeout, logger);
    this.capacity = new Capacity(config.limits.activeRuns, this.presence);
    this.spending = new Spending(database, config.timezone);
    this.sweeper = new Sweeper(this);
    this.sessionWatch =
      executors && new SessionWatch(database, executors.tools.sessions, (run) => this.tick(run));
    const followers = {
      wake: (at: number) => Promise.all(this.wakers.map((wake) => wake(at))),
      delete: (run: string) => Promise.all(this.erasers.map((erase) => erase(run))),
      projected: (runs: RunRecord[]) => this.announce(() => this.events.emit("projected", runs)),
    };
    this.projector = new Projector(database, this.log, followers, logger);
    this.backlog = new Backlog(this.writer, this.projector);
    const { writer, presence } = this;
    const onDraft = (draft: EngineEvents["draft"][0]): void =>
      this.announce(() => this.events.emit("draft", draft));
    this.effects =
      executors && new Effects({ ...executors, config, database, writer, presence, log: logger, onDraft });
  }

  facts(run: string, isAdmission = false): Facts {
    const { config, presence, capacity, effects, executors } = this;
    const now = Date.now();
    return {
      now,
      process: this.isServing ? presence.id : undefined,
      isLost: (effect, process) =>
        process === presence.id
          ? !effects?.has(run, effect) && !executors?.tools.sessions.has(run, effect)
          : presence.isLost(process),
      tool: (environment, tool) => executors?.tools.lookup(environment, tool, run),
      hasSessions: (environment, server) => executors?.tools.sessions.areNeeded(environment, server) ?? false,
      hasModel: (name) => Object.keys(environmentNamed(config, name)?.models ?? {}).length > 0,
      resultLimit: (name) => resultLimitOf(config, name),
      hasRoom: capacity.room > 0 && (isAdmission || !capacity.hasQueue),
      isPaused: presence.isPaused,
      spentToday: this.spending.today(now),
      limits: config.limits,
      timezone: config.timezone,
    };
  }

  isBusy(run: string): boolean {
    return this.effects?.has(run) === true;
  }

  decided(run: string, state: RunState | undefined): void {
    if (this.capacity.track(run, state) && this.capacity.hasQueue) this.sweeper.admit();
  }

  settled(state: RunState, commit: Commit | undefined, wanted: Set<string>): void {
    this.decided(state.id, state);
    this.effects?.follow(state, commit, () => this.facts(state.id));
    if (wanted.size) this.discover(state, [...wanted]);
    if (!commit) return;
    this.backlog.add(state, commit);
    for (const event of commit.events)
      if (event.type === "session_step_ended") this.spending.add(event.usage?.cost ?? 0, commit.at);
    this.announce(() => this.events.emit("committed", state, commit.events));
  }

  /** Each tool for itself, so that a dead server does not hold up the work that needs another. */
  private discover({ id: run, environment }: RunState, tools: string[]): void {
    const { executors } = this;
    if (!executors || !this.isServing) return;
    for (const tool of tools) {
      const key = `${run}/${tool}`;
      if (this.discovering.has(key)) continue;
      this.discovering.add(key);
      void executors.tools.discover(environment.name, tool).then(() => {
        this.discovering.delete(key);
        return this.tick(run);
      });
    }
  }

  /** Never rejects: a tick that fails is due again at the next sweep. */
  async tick(run: string, isAdmission = false): Promise<void> {
    if (!this.isServing) return;
    try {
      await (isAdmission
        ? this.writer.submit(run, { type: "tick" }, { isAdmission })
        : this.writer.report(run, { type: "tick" }));
    } catch (error) {
      this.logger.error({ err: error, run }, "Could not move a run on");
    }
  }

  /** A listener's fault must not stop a run. */
  private announce(emit: () => unknown): void {
    try {
      emit();
    } catch (error) {
      this.logger.error({ err: error }, "A listener of the engine failed");
    }
  }
}
