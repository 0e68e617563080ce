// Keeps calls and model steps within `maxConcurrent`. Work that finds no place is not logged as started: its
// run is held, counts for nothing in `activeRuns`, and gets a tick when a place has been kept for it.
import type { Config } from "../config.js";
import type { Tools } from "../ports.js";
import type { Event } from "../rules/events.js";
import { isService, type Wanted } from "../rules/facts.js";
import { known, serverOf } from "../rules/lookup.js";
import type { RunState, Service } from "../rules/state.js";
import { stringifyJson } from "../workflow/json-text.js";
import { Lane } from "./lane.js";
import type { Tick } from "./tick.js";

export class Turns {
  private readonly lanes = new Map<string, Record<Service["kind"], Map<string, Lane>>>();
  /** By run: a place for each effect in the commit that is being stored. */
  private readonly reserved = new Map<string, Lane[]>();
  /** By run: the places that are kept for its next decision. */
  private readonly granted = new Map<string, Set<Lane>>();
  /** By run: where it stands in line, as of that position of its log. */
  private readonly queued = new Map<string, { position: number; lanes: Lane[] }>();

  constructor(
    config: Config,
    private readonly tools: Tools | undefined,
    private readonly tick: Tick,
  ) {
    // Environments that leave an entry as it is share its lane.
    const shared = new Map<string, Lane>();
    const lanesOf = (
      kind: Service["kind"],
      entries: Record<string, { maxConcurrent?: number }>,
    ): Map<string, Lane> =>
      new Map(
        Object.entries(entries).map(([name, entry]) => {
          const key = stringifyJson([kind, name, entry]);
          const lane = shared.get(key) ?? new Lane(kind, entry.maxConcurrent);
          shared.set(key, lane);
          return [name, lane];
        }),
      );
    for (const { name, models, mcpServers, httpServers } of config.environments) {
      const server = lanesOf("server", { ...mcpServers, ...httpServers });
      this.lanes.set(name, { server, model: lanesOf("model", models) });
    }
  }

  /** A server within this process has none. */
  laneOf(environment: string, { kind, name }: Service): Lane | undefined {
    if (kind === "server" && this.tools?.isInProcess(name)) return undefined;
    return this.lanes.get(environment)?.[kind].get(name);
  }

  freeFor(run: string, environment: string, service: Service): number {
    const lane = this.laneOf(environment, service);
    return lane ? lane.free + Number(this.granted.get(run)?.has(lane) ?? false) : Infinity;
  }

  isGranted(run: string): boolean {
    return this.granted.has(run);
  }

  isQueuedAt(run: string, position: number): boolean {
    return (this.queued.get(run)?.position ?? 0) >= position;
  }

  /** At once after a decision, so that no other run is promised the same places. */
  reserve(state: RunState, events: Event[]): void {
    for (const event of events) {
      const service = serviceStartedBy(state, event);
      const lane = service && this.laneOf(state.environment.name, service);
      if (!lane) continue;
      if (!this.takeGrant(state.id, lane)) lane.taken++;
      const lanes = this.reserved.get(state.id) ?? [];
      lanes.push(lane);
      this.reserved.set(state.id, lanes);
    }
  }

  /** Once the commit is lost, or its effects have places of their own. */
  unreserve(run: string): void {
    const lanes = this.reserved.get(run) ?? [];
    this.reserved.delete(run);
    for (const lane of lanes) lane.release();
  }

  /** Puts the run in the lines that it waits in, where it keeps a place that it has, and takes it out of others. */
  follow({ id: run, environment, position, hold }: RunState, wanted: Wanted): void {
    const before = this.queued.get(run)?.lanes;
    if (!before && !wanted.size) return;
    // A command that came twice is not decided, so it says nothing of what the run wants.
    if (!wanted.size && hold?.reason === "turn") return;
    const lanes = [...wanted.values()]
      .filter(isService)
      .flatMap((service) => this.laneOf(environment.name, service) ?? []);
    for (const lane of before ?? []) if (!lanes.includes(lane)) lane.waiting.delete(run);
    if (lanes.length) this.queued.set(run, { position, lanes });
    else this.queued.delete(run);
    for (const lane of lanes) {
      if (this.granted.get(run)?.has(lane)) continue;
      lane.waiting.set(run, () => void this.grant(run, lane));
      lane.admit();
    }
  }

  private async grant(run: string, lane: Lane): Promise<void> {
    this.queued.delete(run);
    this.granted.set(run, (this.granted.get(run) ?? new Set()).add(lane));
    await this.tick(run);
    if (this.takeGrant(run, lane)) lane.release();
  }

  private takeGrant(run: string, lane: Lane): boolean {
    const lanes = this.granted.get(run);
    if (!lanes?.delete(lane)) return false;
    if (!lanes.size) this.granted.delete(run);
    return true;
  }
}

function serviceStartedBy(state: RunState, event: Event): Service | undefined {
  if (event.type === "session_step_started")
    return { kind: "model", name: known(state.steps, event.step).model };
  const call = event.type === "call_started" && known(state.calls, event.call);
  return call && !call.isMocked ? { kind: "server", name: serverOf(call) } : undefined;
}
