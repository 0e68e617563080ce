// Brings signals and the requests that wait for them together. Each side is stored first and then looks
// for the other, and stays marked until it has, so that a crash at any point only delays the match.
import { randomUUID } from "node:crypto";
import { chunk } from "es-toolkit/array";
import type { Model } from "mongoose";
import type { Engine } from "../engine.js";
import { type Actor, isAmong } from "../rules/people.js";
import type { RequestRecord } from "../store/records.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import type { Json } from "../workflow/types.js";
import { type SignalRecord, unexpired } from "./records.js";

type Address = Pick<SignalRecord, "name" | "key">;

/** What has yet to look, at one name and key. */
interface Arrivals {
  address: Address;
  signals: SignalRecord[];
  waiters: RequestRecord[];
}

const ADDRESSES_AT_ONCE = 50;

export class Matcher {
  constructor(
    private readonly engine: Engine,
    private readonly requests: Model<RequestRecord>,
    private readonly records: Model<SignalRecord>,
  ) {}

  /** Returns true if a signal came free meanwhile, and has to look again. */
  async matchArrivals(): Promise<boolean> {
    const all = await this.arrivals();
    const match = (arrivals: Arrivals): Promise<boolean | void> =>
      this.match(arrivals).catch((error: unknown) =>
        this.engine.logger.warn(
          { err: error, signal: arrivals.address.name },
          "A signal will be tried again",
        ),
      );
    let isAnyFreed = false;
    for (const some of chunk(all, ADDRESSES_AT_ONCE))
      if ((await Promise.all(some.map(match))).includes(true)) isAnyFreed = true;
    return isAnyFreed;
  }

  private async arrivals(): Promise<Arrivals[]> {
    await this.engine.projected();
    const [signals, waiters] = await Promise.all([
      this.records.find({ mark: { $exists: true } }, { payload: 0 }).lean<SignalRecord[]>(),
      this.waiters({ kind: "signal", "signal.hasLooked": null }),
    ]);
    const byAddress = new Map<string, Arrivals>();
    const at = ({ name, key }: Address): Arrivals => {
      const id = stringifyJson([name, key]);
      const arrivals = byAddress.get(id) ?? { address: { name, key }, signals: [], waiters: [] };
      byAddress.set(id, arrivals);
      return arrivals;
    };
    for (const signal of signals) at(signal).signals.push(signal);
    for (const waiter of waiters) at(waiter.signal as Address).waiters.push(waiter);
    return [...byAddress.values()];
  }

  private async waiters(filter: object): Promise<RequestRecord[]> {
    const waiters = await this.requests.find(filter).lean<RequestRecord[]>();
    return waiters.sort((one, other) => one.openedAt - other.openedAt);
  }

  private async match({ address, signals, waiters: arrived }: Arrivals): Promise<boolean> {
    for (const { _id, offer } of signals) if (offer) await this.complete(_id);
    const waiters = signals.length
      ? await this.waiters({ "signal.name": address.name, "signal.key": address.key })
      : arrived;
    let isAnyFreed = false;
    for (const waiter of waiters) {
      const senders = await this.senders(address);
      if (!senders.length) break;
      const offered = await this.offer(address, senders, waiter);
      if (offered && !(await this.complete(offered))) isAnyFreed = true;
    }
    await Promise.all([
      signals.length &&
        this.records.updateMany(
          { mark: { $in: signals.flatMap(({ mark }) => mark ?? []) } },
          { $unset: { mark: 1 } },
        ),
      arrived.length &&
        this.requests.updateMany(
          { _id: { $in: arrived.map(({ _id }) => _id) }, kind: "signal" },
          { $set: { "signal.hasLooked": true } },
        ),
    ]);
    return isAnyFreed;
  }

  private async senders(address: Address): Promise<Actor[]> {
    const ids = await this.records.distinct("sender", { ...address, status: "unmatched" });
    const actors = await Promise.all(ids.map((id) => this.engine.directory.actor(id)));
    return actors.filter((actor) => actor !== undefined);
  }

  /** Binds the oldest signal that the waiter may hear to it, and returns that signal's id. */
  private async offer(
    address: Address,
    senders: Actor[],
    waiter: RequestRecord,
  ): Promise<string | undefined> {
    const { run, request } = waiter;
    const asked = (await this.engine.read(run))?.requests.get(request);
    if (!asked || asked.outcome) return undefined;
    const allowed = new Map(senders.filter((actor) => isAmong(actor, asked.who)).map((one) => [one.id, one]));
    for (;;) {
      const oldest = await this.records
        .findOne({ ...address, status: "unmatched", sender: { $in: [...allowed.keys()] }, ...unexpired() })
        .select({ sender: 1 })
        .sort({ sentAt: 1 })
        .lean();
      if (!oldest) return undefined;
      const offer = { run, request, actor: allowed.get(oldest.sender) };
      const { matchedCount } = await this.records.updateOne(
        { _id: oldest._id, status: "unmatched" },
        { $set: { status: "offered", offer, mark: randomUUID() } },
      );
      if (matchedCount) return oldest._id;
    }
  }

  /** Any process may do this, any number of times. Returns false if the signal came free. */
  private async complete(_id: string): Promise<boolean> {
    const { offer, payload = "null" } = (await this.records.findOne({ _id }).lean()) ?? {};
    if (!offer) return true;
    const { run, request, actor } = offer;
    const answer = { type: "signal", signal: _id, payload: parseJson(payload) as Json } as const;
    const result = await this.engine.act(run, actor, { type: "answer", request, answer });
    const state = result.ok ? undefined : await this.engine.read(run);
    const outcome = state?.requests.get(request)?.outcome;
    if (state && !outcome) throw new Error(`Run ${run} neither took the signal nor stopped waiting.`);

    // A deleted run can no longer say whether it took the signal, and twice would be the worse mistake.
    const isConsumed = !outcome || outcome.source === _id;
    await this.records.updateOne(
      { _id, "offer.run": run, "offer.request": request },
      isConsumed
        ? { $set: { status: "consumed", run }, $unset: { offer: 1, payload: 1, mark: 1 } }
        : { $set: { status: "unmatched", mark: randomUUID() }, $unset: { offer: 1 } },
    );
    return isConsumed;
  }
}
