// Stores a start once, whichever way it came in: its key, its rate, and its lock or place in the queue.
import { createHash, randomBytes } from "node:crypto";
import { uniqBy } from "es-toolkit/array";
import { LRUCache } from "lru-cache";
import { KeyedQueue } from "../async/keyed-queue.js";
import type { Directory, Library } from "../ports.js";
import { mayRead } from "../rules/access.js";
import { mayOpenThread } from "../rules/requests/rights.js";
import { type Refusal, refuse, type StartOrder } from "../rules/commands.js";
import { aheadOf, type Claimant } from "../rules/locks/ahead.js";
import type { Actor } from "../rules/people.js";
import { begin, objectionToStart } from "../rules/start.js";
import type { RunState } from "../rules/state.js";
import type { Appended } from "../store/log.js";
import { keyOf, LookupsNeeded } from "../workflow/cel-lookups.js";
import { quoted } from "../workflow/suggest.js";
import { asPeople } from "./acting.js";
import { findPerson } from "./lookups.js";
import type { Runtime } from "./runtime.js";
import { StartOrders, type StartRequest } from "./start-orders.js";

export type Started = { ok: true; run: string; isRepeat: boolean } | Refusal;

const keyOfDeletedRun = refuse("conflict", "The run that this key started has been deleted.");

/** If the key has a run or a refusal instead, `start` finds it. */
const answerTo = (run: string, appended: Appended): Started =>
  appended === "stored" ? { ok: true, run, isRepeat: false } : keyOfDeletedRun;

/** It says nothing about the start, which can be asked for again under the same key. */
export const isPassing = ({ code }: Refusal): boolean => code === "unavailable" || code === "rate_limited";

/** A fresh id begins with the time, which keeps new commits together in their index. */
export function runId(user: string, key: string | undefined): string {
  if (key !== undefined) return createHash("sha256").update(`${user}\n${key}`).digest("hex").slice(0, 20);
  return Date.now().toString(16).padStart(11, "0").slice(0, 9) + randomBytes(6).toString("hex").slice(1);
}

/** It is the same whoever asks, so that of two mentions at once in a thread only one starts a run. */
const chatId = (channel: string, thread: string, number: number): string =>
  runId("", `${channel}/${thread}/${number}`);

export class Starter {
  /** Counted in each process for itself; it is a guard against a loop, not a quota. */
  private readonly starts = new LRUCache<string, { count: number }>({ max: 10_000, ttl: 60_000 });
  private readonly arrivals = new KeyedQueue();
  private readonly orders: StartOrders;

  constructor(
    private readonly runtime: Runtime,
    private readonly directory: Directory,
    library: Library,
    private readonly read: (run: string) => Promise<RunState | undefined>,
  ) {
    this.orders = new StartOrders(runtime.config, directory, library, read);
  }

  async start(actor: Actor, request: StartRequest): Promise<Started> {
    const { key, isFromForm, chat, channel = "" } = request;
    if (chat) {
      const run = chatId(channel, chat.thread, chat.number);
      const started = await this.attempt(run, actor, request);
      // A refusal is not stored, since it holds for this person and not for the thread.
      return started.ok || !(await this.runtime.log.has(run)) ? started : { ok: true, run, isRepeat: true };
    }
    const run = runId(actor.id, key);
    if (key === undefined) return this.attempt(run, actor, request);
    const started = (await this.repeatOf(run)) ?? (await this.attempt(run, actor, request));
    if (started.ok) return started;
    return isFromForm ? ((await this.repeatOf(run)) ?? started) : this.refuseKey(actor.id, key, started);
  }

  /**
   * Another request with this key may be under way on another process. The run's first position goes to
   * whichever is stored first, that run or this refusal, and every request with the key gets that answer.
   */
  async refuseKey(user: string, key: string, refusal: Refusal): Promise<Started> {
    if (isPassing(refusal)) return refusal;
    const run = runId(user, key);
    return (await this.runtime.log.refuse(run, refusal)) ?? (await this.repeatOf(run)) ?? keyOfDeletedRun;
  }

  /** What would refuse this start whatever its inputs are. */
  async foresee(actor: Actor, request: StartRequest): Promise<Refusal | undefined> {
    const order = await this.orders.orderFor(actor, request);
    return "ok" in order ? order : objectionToStart(order, actor, this.runtime.facts(""));
  }

  /** The thread's latest chat, unless that was deleted, and the number of its next. */
  async chatIn(channel: string, thread: string): Promise<{ chat?: RunState; next: number }> {
    let next = 0;
    while (await this.runtime.log.has(chatId(channel, thread, next))) next++;
    return { chat: next > 0 ? await this.read(chatId(channel, thread, next - 1)) : undefined, next };
  }

  private async repeatOf(run: string): Promise<Started | undefined> {
    return (await this.read(run)) && { ok: true, run, isRepeat: true };
  }

  private async attempt(run: string, actor: Actor, request: StartRequest): Promise<Started> {
    // Counted first, since a refusal is stored too.
    const order = this.count(actor) ?? (await this.orders.orderFor(actor, request));
    if ("ok" in order) return order;

    return this.beginWithPeople(run, order, actor, async (begun) => {
      const { state } = begun;
      const { lock } = state;
      if (lock === undefined) return answerTo(run, await this.runtime.writer.open(run, begun));
      const open = (): Promise<Started> => this.openWithLock(state, lock, order, actor);
      // Starts that arrive together would otherwise all try for the same place, again and again.
      return order.workflow.whenHeld === "queue" ? this.arrivals.add(lock, open) : open();
    });
  }

  /** The run is begun anew at each try, so that the times of the starts are in the order of their places. */
  private async openWithLock(
    planned: RunState,
    lock: string,
    order: StartOrder,
    actor: Actor,
  ): Promise<Started> {
    const { runtime } = this;
    const run = planned.id;
    const mayQueue = order.workflow.whenHeld === "queue";
    // With nobody queued, the commit itself finds out whether the lock is free.
    const mustLook = mayQueue || (await runtime.log.marks.front(lock, 1)).length > 0;
    for (let isContested = mustLook; ; isContested = true) {
      // Read first: the place is still free only if no such start was stored after what is read below.
      const place = mayQueue ? await runtime.log.marks.nextPlace(lock) : undefined;
      const [first, ...rest] = isContested ? await runtime.locks.claimants(lock) : [];
      if (first && !mayQueue) return this.refusalFor(actor, lock, [first, ...rest]);
      const ahead = first && aheadOf(planned, [first, ...rest]);
      const appended = await this.beginWithPeople(run, { ...order, ahead }, actor, (begun) =>
        runtime.writer.open(run, begun, place),
      );
      if (typeof appended !== "string") return appended;
      if (appended !== "locked") return answerTo(run, appended);
    }
  }

  /** `open` follows at once, or starts that arrive together would all count on the same free places. */
  private async beginWithPeople<Opened>(
    run: string,
    order: StartOrder,
    actor: Actor,
    open: (begun: Exclude<ReturnType<typeof begin>, Refusal>) => Promise<Opened>,
  ): Promise<Opened | Refusal> {
    try {
      const begun = begin(run, order, actor, this.runtime.facts(run));
      return "ok" in begun ? begun : open(begun);
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      const lookups = uniqBy(error.lookups, keyOf);
      const found = await asPeople(() =>
        Promise.all(lookups.map((lookup) => findPerson(this.directory, lookup))),
      );
      if ("ok" in found) return found;
      return this.beginWithPeople(
        run,
        { ...order, lookedUp: [...(order.lookedUp ?? []), ...found] },
        actor,
        open,
      );
    }
  }

  private count({ id }: Actor): Refusal | undefined {
    const { startsPerMinute } = this.runtime.config.limits;
    const starts = this.starts.get(id) ?? { count: 0 };
    if (!starts.count) this.starts.set(id, starts);
    if (++starts.count <= startsPerMinute) return undefined;
    return refuse(
      "rate_limited",
      `You have made ${startsPerMinute} starts within a minute, which is the limit (limits.startsPerMinute). Wait a minute.`,
    );
  }

  /** `first` holds the lock or, between two holders, is about to. */
  private async refusalFor(
    actor: Actor,
    lock: string,
    [first, next]: [Claimant, ...Claimant[]],
  ): Promise<Refusal> {
    if ("isSetAside" in first) {
      const holder = `Run ${first.id} holds the lock ${quoted(lock)}, and is set aside because its log cannot be read.`;
      return refuse(
        "conflict",
        `${holder} Start again once an admin has restored it, or deleted it in Operations.`,
      );
    }
    const fix =
      first.finishedAt !== undefined
        ? "It has ended, but one of its writes had no answer. Start again once its initiator or an admin has said, in their Inbox, whether that happened."
        : `Start again once it${next ? " and those queued behind it have" : " has"} ended.`;
    const { id, audience, channel, workflow, initiator } = first;
    const isReader = mayRead(first, actor);
    // An admin may read any run, but a link into a channel that they are not in leads nowhere.
    const mayOpen =
      audience === "channel"
        ? channel !== undefined && (await this.directory.isOpenTo(channel, actor))
        : isReader && mayOpenThread(first, actor);
    const holder = isReader || mayOpen ? `: ${workflow.name}, started by ${initiator.name}` : "";
    const refusal = refuse("conflict", `Another run holds the lock ${quoted(lock)}${holder}. ${fix}`);
    // The refusal stands without its link if Slack is away.
    const thread = mayOpen ? await this.runtime.executors?.threadUrl?.(id).catch(() => undefined) : undefined;
    return { ...refusal, run: isReader ? id : undefined, thread };
  }
}
