// Keeps calls and model steps within `maxConcurrent`. Work that finds no place is not logged as started: its
// run is held, counts for nothing in `activeRuns`, and gets a tick when a place has been kept for it.
import type { Config } from "../config.js";
import type { Tools } from "../ports.js";
import type { Event } from "../rules/events.js";
import { isService, type Wanted } from "../rules/facts.js";
import { known, serverOf } from "../rules/lookup.js";
import type { RunState, Service } from "../rules/state.js";
import { stringifyJson } from "../workflow/json-text.js";
import { ConcurrencyLimit } from "./concurrency-limit.js";
import type { Tick } from "./tick.js";

export class Turns {
  private readonly limits = new Map<string, Record<Service["kind"], Map<string, ConcurrencyLimit>>>();
  /** By run: a place for each effect in the commit that is being stored. */
  private readonly reserved = new Map<string, ConcurrencyLimit[]>();
  /** By run: the places that are kept for its next decision. */
  private readonly granted = new Map<string, Set<ConcurrencyLimit>>();
  /** By run: where it stands in line, as of that position of its log. */
  private readonly queued = new Map<string, { position: number; limits: ConcurrencyLimit[] }>();

  constructor(
    config: Config,
    private readonly tools: Tools | undefined,
    private readonly tick: Tick,
  ) {
    // Environments with the same config for a server or model share one limit.
    const shared = new Map<string, ConcurrencyLimit>();
    const limitsOf = (
      kind: Service["kind"],
      entries: Record<string, { maxConcurrent?: number }>,
    ): Map<string, ConcurrencyLimit> =>
      new Map(
        Object.entries(entries).map(([name, entry]) => {
          const key = stringifyJson([kind, name, entry]);
          const limit = shared.get(key) ?? new ConcurrencyLimit(kind, entry.maxConcurrent);
          shared.set(key, limit);
          return [name, limit];
        }),
      );
    for (const { name, models, mcpServers, httpServers } of config.environments) {
      const server = limitsOf("server", { ...mcpServers, ...httpServers });
      this.limits.set(name, { server, model: limitsOf("model", models) });
    }
  }

  /** A server that runs inside this process has no limit. */
  limitOf(environment: string, { kind, name }: Service): ConcurrencyLimit | undefined {
    if (kind === "server" && this.tools?.isInProcess(name)) return undefined;
    return this.limits.get(environment)?.[kind].get(name);
  }

  freeFor(run: string, environment: string, service: Service): number {
    const limit = this.limitOf(environment, service);
    return limit ? limit.free + Number(this.granted.get(run)?.has(limit) ?? false) : Infinity;
  }

  isGranted(run: string): boolean {
    return this.granted.has(run);
  }

  isQueuedAt(run: string, position: number): boolean {
    return (this.queued.get(run)?.position ?? 0) >= position;
  }

  /** Call this at once after a decision, so that no other run is promised the same places. */
  reserve(state: RunState, events: Event[]): void {
    for (const event of events) {
      const service = serviceStartedBy(state, event);
      const limit = service && this.limitOf(state.environment.name, service);
      if (!limit) continue;
      if (!this.takeGrant(state.id, limit)) limit.taken++;
      const limits = this.reserved.get(state.id) ?? [];
      limits.push(limit);
      this.reserved.set(state.id, limits);
    }
  }

  /** Call this once the commit is lost, or its effects have places of their own. */
  unreserve(run: string): void {
    const limits = this.reserved.get(run) ?? [];
    this.reserved.delete(run);
    for (const limit of limits) limit.release();
  }

  /** Queues the run for each server or model that it waits for, without moving it back, and for no other. */
  follow({ id: run, environment, position, hold }: RunState, wanted: Wanted): void {
    const before = this.queued.get(run)?.limits;
    if (!before && !wanted.size) return;
    // A command that came twice is not decided, so it says nothing of what the run wants.
    if (!wanted.size && hold?.reason === "turn") return;
    const limits = [...wanted.values()]
      .filter(isService)
      .flatMap((service) => this.limitOf(environment.name, service) ?? []);
    for (const limit of before ?? []) if (!limits.includes(limit)) limit.waiting.delete(run);
    if (limits.length) this.queued.set(run, { position, limits });
    else this.queued.delete(run);
    for (const limit of limits) {
      if (this.granted.get(run)?.has(limit)) continue;
      limit.waiting.set(run, () => void this.grant(run, limit));
      limit.admit();
    }
  }

  private async grant(run: string, limit: ConcurrencyLimit): Promise<void> {
    this.queued.delete(run);
    this.granted.set(run, (this.granted.get(run) ?? new Set()).add(limit));
    await this.tick(run);
    if (this.takeGrant(run, limit)) limit.release();
  }

  private takeGrant(run: string, limit: ConcurrencyLimit): boolean {
    const limits = this.granted.get(run);
    if (!limits?.delete(limit)) return false;
    if (!limits.size) this.granted.delete(run);
    return true;
  }
}

function serviceStartedBy(state: RunState, event: Event): Service | undefined {
  if (event.type === "session_step_started")
    return { kind: "model", name: known(state.steps, event.step).model };
  const call = event.type === "call_started" && known(state.calls, event.call);
  return call && !call.isMocked ? { kind: "server", name: serverOf(call) } : undefined;
}
