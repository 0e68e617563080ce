import { LRUCache } from "lru-cache";
import { Background } from "../../engine/async/background.js";
import type { DirtyRun } from "../../engine/store/run-feed.js";
import type { People } from "../../engine/workflow/types.js";
import { onlyRefusal } from "../errors.js";
import { rosterOf } from "./channel/members.js";
import { checkRoutinely } from "./channel/routine.js";
import { AT_ONCE, type ChannelRecord, exposureOf, exposures } from "./channel/status.js";
import { erase } from "./erase.js";
import { loadRun, type SharedParts } from "./parts.js";
import { FRONT, isWorthAnEdit } from "./queue.js";
import { RunSync } from "./run-sync.js";
import type { SlackGateway } from "./slack/gateway.js";

/** How soon the commits, partial replies and events of other processes are noticed. */
const POLL_MS = 250;
/** How soon the first few queued runs show that they have moved up. */
const QUEUE_MS = 3000;

/** Finds the runs that Slack is behind on, and gives each a `RunSync`. It lasts while this process holds the lease. */
export class Sender {
  private readonly busy = new Map<string, RunSync>();
  private readonly resting = new LRUCache<string, RunSync>({ max: 500 });
  private readonly background: Background;
  private readonly gateway: SlackGateway;
  private knowsExposures = false;

  constructor(private readonly shared: SharedParts) {
    this.background = new Background(shared.clock, shared.report);
    this.gateway = shared.gatewayUntil(this.background.signal);
    shared.engine.events.on("projected", this.takeUp);
    shared.engine.events.on("awaited", this.showAtOnce);
    shared.engine.events.on("writing", this.showPartial);
    this.repeat("poll", POLL_MS, async () => {
      this.takeUp(await shared.feed.dirty());
      await Promise.all([this.readPartials(), this.startUrgentChecks()]);
    });
    this.repeat("routine", shared.checkPeriod / 20, () =>
      checkRoutinely(shared, this.gateway, (record) => this.startCheck(record)),
    );
    this.repeat("queue", QUEUE_MS, () => this.syncQueued(FRONT));
    this.repeat("exposures", shared.checkPeriod, async () => {
      await this.findExposures().catch((error: unknown) => onlyRefusal(error) && shared.report(error));
      this.knowsExposures = true;
    });
    this.repeat("sweep", shared.checkPeriod, () => {
      // This check is for events that were missed, so it must not go by the groups as they were read before.
      shared.directory.userGroups.changed();
      this.checkPeople();
      return this.syncQueued(0);
    });
  }

  async stop(): Promise<void> {
    this.shared.engine.events.off("projected", this.takeUp);
    this.shared.engine.events.off("awaited", this.showAtOnce);
    this.shared.engine.events.off("writing", this.showPartial);
    await this.background.stop();
    await Promise.all([...this.busy.values(), ...this.resting.values()].map((run) => run.stop()));
  }

  /** Has the runs checked whose people are no longer who they were. Runs with the same people cost one look-up. */
  checkPeople(): void {
    const { directory, channels, report } = this.shared;
    this.background.start("people", async () => {
      for (const people of await channels.allPeople()) {
        this.background.signal.throwIfAborted();
        const roster = await rosterOf(directory, JSON.parse(people) as People).catch(report);
        if (roster) await channels.rosterChanged(people, roster.hash);
      }
    });
  }

  private repeat(key: string, period: number, work: () => Promise<void>): void {
    const { clock, engine, checkPeriod } = this.shared;
    const isDue = engine.quiet.pace(checkPeriod / 4, clock);
    const round = async (): Promise<void> => {
      const startedAt = clock.elapsed();
      await work();
      // A long backlog makes a round slow, and the rounds must not become the process's main work.
      await this.background.sleep(Math.max(period, Math.min(2000, 4 * (clock.elapsed() - startedAt))));
      while (!isDue()) await this.background.sleep(period);
      this.background.start(key, round);
    };
    this.background.start(key, round);
  }

  private syncOf(id: string, isNew = false): RunSync {
    const rest = (): void => {
      if (this.busy.delete(id)) this.resting.set(id, run);
    };
    const known = this.busy.get(id) ?? this.resting.get(id);
    const run = known ?? new RunSync(this.shared, id, () => this.knowsExposures, rest, isNew);
    this.resting.delete(id);
    this.busy.set(id, run);
    return run;
  }

  private readonly takeUp = (runs: DirtyRun[]): void => {
    for (const { _id, position, isDeleted } of runs) {
      if (isDeleted) this.erase(_id);
      else if (!this.busy.get(_id)?.covers(position)) this.syncOf(_id).sync(position);
    }
  };

  private readonly showAtOnce = (run: string, position: number): void => {
    this.syncOf(run, position === 1).sync(position);
  };

  private readonly showPartial = (run: string, step: string, text: string): void => {
    (this.busy.get(run) ?? this.syncOf(run)).showPartial(step, text);
  };

  private erase(id: string): void {
    if (this.background.has(`erase ${id}`)) return;
    const stopped = this.syncOf(id).stop();
    this.background.start(`erase ${id}`, async () => {
      await stopped;
      await erase(this.shared, await loadRun(this.shared, id, this.background, () => {}));
      this.busy.delete(id);
    });
  }

  private async readPartials(): Promise<void> {
    const ids = [...this.busy.values()].flatMap((run) => run.writingSteps.map((step) => `${run.id}/${step}`));
    for (const { run, step, text } of await this.shared.feed.partialReplies(ids))
      this.busy.get(run)?.showPartial(step, text);
  }

  private async startUrgentChecks(): Promise<void> {
    for (const record of await this.shared.channels.dueChecks(AT_ONCE, 20)) await this.startCheck(record);
  }

  private async startCheck({ _id, checkAt }: ChannelRecord): Promise<void> {
    // Syncing the run plans its next check, and the mark has that done even after a crash.
    await this.shared.feed.markDirty(_id);
    await this.shared.channels.clearCheck(_id, checkAt);
    this.syncOf(_id).check(checkAt === AT_ONCE);
  }

  /** Of the first `limit` queued runs, or of all for 0, syncs those whose cards are due a new number. */
  private async syncQueued(limit: number): Promise<void> {
    const runs = await this.shared.feed.queued(limit);
    if (runs.length === 0) return;
    const shown = new Map(
      (await this.shared.channels.queuePlaces(runs)).map(({ _id, queued }) => [_id, queued]),
    );
    for (const [index, id] of runs.entries())
      if (isWorthAnEdit(shown.get(id), index + 1)) this.syncOf(id).sync();
  }

  /** Finds the private channels that were opened to others without an event reaching us. One call covers hundreds. */
  private async findExposures(): Promise<void> {
    if (!(await this.shared.channels.hasPrivateChannels())) return;
    const filter = { types: "public_channel,private_channel", exclude_archived: true };
    for await (const { channels = [] } of this.gateway.pages("users.conversations", "result", filter)) {
      for (const exposure of exposures) {
        const ids = channels.flatMap((channel) => (exposureOf(channel) === exposure && channel.id) || []);
        if (ids.length > 0) await this.shared.channels.markExposed(ids, exposure);
      }
    }
  }
}
