import { keyOf, LookupsNeeded } from "../workflow/cel-lookups.js";
import type { Event } from "./events.js";
import { evolve, openCommit } from "./evolve.js";
import { type Facts, isService, type ToolLookup, type Want, type Wanted } from "./facts.js";
import { isWorking } from "./lookup.js";
import type { Hold, RunState, SignInNeed, Service, TaskState } from "./state.js";
import { taskRuleOf } from "./tasks/kinds/index.js";
import type { TaskRule } from "./tasks/rule.js";

/** A run has one hold. A pause comes last, or it would keep the run's reads and model steps waiting too. */
const holdsByWeight: Hold[] = ["channel", "lock", "capacity", "server", "slack", "sessions", "turn", "pause"];

/** One command being decided. Each event is folded in at once, so that the next rule sees it. */
export class Decision {
  readonly events: Event[] = [];
  readonly wanted: Wanted = new Map();
  /** By server: the sign-ins that work was found to wait for. */
  readonly signIns = new Map<string, SignInNeed>();
  hold: Hold | undefined;
  /** How often a rule has been put off for want of a lookup. */
  putOff = 0;
  /** A run that was at work keeps its place from one step to the next. */
  private readonly hasRoom: boolean;
  /** The places that are left for this decision, by kind and name. */
  private readonly places: Partial<Record<Service["kind"], Map<string, number>>> = {};

  constructor(
    readonly state: RunState,
    readonly facts: Facts,
    private readonly command?: string,
  ) {
    this.hasRoom = facts.hasRoom || isWorking(state);
  }

  get now(): number {
    return this.facts.now;
  }

  emit(event: Event): void {
    if (!this.events.length) openCommit(this.state, this.now, this.command);
    this.events.push(event);
    evolve(this.state, event);
  }

  /** Rules that the kinds of task share come here for a task's own, since they cannot import its module. */
  ruleOf({ definition }: TaskState): TaskRule {
    return taskRuleOf(definition);
  }

  holdFor(reason: Hold): void {
    const isWeightier = !this.hold || holdsByWeight.indexOf(reason) < holdsByWeight.indexOf(this.hold);
    if (isWeightier) this.hold = reason;
  }

  /** The process that may start an effect now; without one, the work is held. */
  processFor(isFinally = false): string | undefined {
    const { process } = this.facts;
    if (process !== undefined && (this.hasRoom || isFinally || isWorking(this.state))) return process;
    this.holdFor(process === undefined ? "server" : "capacity");
    return undefined;
  }

  /** As `processFor`, for a request that takes one of the places at a server or a model. */
  turnAt(service: Service, isFinally = false): string | undefined {
    const places = (this.places[service.kind] ??= new Map());
    const left =
      places.get(service.name) ?? this.facts.freePlaces?.(this.state.environment.name, service) ?? Infinity;
    const process = left > 0 ? this.processFor(isFinally) : this.waitAt(service);
    places.set(service.name, process ? left - 1 : left);
    return process;
  }

  waitAt(service: Service): undefined {
    this.want(service);
    this.holdFor("turn");
  }

  /** Records the hold, if it has changed. Of several lines that the run waits in, it names one. */
  logHold(): void {
    const { hold: reason, wanted } = this;
    const before = this.state.hold;
    if (reason === before?.reason && (!before?.at || wanted.has(keyOf(before.at)))) return;
    this.emit({
      type: "run_held",
      reason,
      ...(reason === "turn" && { at: [...wanted.values()].find(isService) }),
    });
  }

  want(want: Want): void {
    this.wanted.set(keyOf(want), want);
  }

  /** If the rule lacks a lookup, the work is held and the rule is run again later. So it must look up before it emits. */
  unlessLacking<Value>(rule: () => Value): Value | undefined {
    try {
      return rule();
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      this.putOff++;
      for (const lookup of error.lookups) this.want(lookup);
      this.holdFor("slack");
      return undefined;
    }
  }

  /** What is known of a tool; while nothing is, the work is held. */
  tool(tool: string): ToolLookup | undefined {
    const lookup = this.facts.tool(this.state.environment.name, tool, this.state.initiator.id);
    if (lookup) return lookup;
    this.want({ kind: "tool", name: tool });
    this.holdFor("server");
    return undefined;
  }
}
