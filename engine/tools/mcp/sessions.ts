// The sessions that runs have with one server in this process, and who gets one when they are all taken.
import type { SessionOrder } from "../../ports.js";
import type { Connection } from "./connection.js";
import type { Listing } from "./listing.js";

export interface RunSession {
  id: string;
  /** Unset while it is being opened or rebuilt. */
  connection?: Connection;
  /** Its run is not at work here, so it may be closed to make room. */
  isIdle: boolean;
  hasSeenOnlyReads: boolean;
  /** Set once the server has changed its tools for this session. */
  listing?: Listing;
  relisted?: Promise<void>;
  isRelistDue?: boolean;
}

interface Waiter {
  order: SessionOrder;
  admit(session: RunSession | undefined): void;
}

export class RunSessions {
  /** By run, the one that has been idle longest first. */
  private readonly sessions = new Map<string, RunSession>();
  private readonly waiting = new Set<Waiter>();

  constructor(private readonly limit: number) {}

  get runs(): string[] {
    return [...this.sessions.keys()];
  }

  of(run: string): RunSession | undefined {
    return this.sessions.get(run);
  }

  /** Gives the run a place, in the order of asking. Undefined if the order was aborted first. */
  reserve(order: SessionOrder): Promise<RunSession | undefined> {
    this.end(order.run);
    return new Promise((admit) => {
      const waiter = { order, admit };
      this.waiting.add(waiter);
      this.admitWaiting();
      if (!this.waiting.has(waiter)) return;
      order.signal.addEventListener("abort", () => this.waiting.delete(waiter) && admit(undefined));
      order.onWait();
    });
  }

  markIdle(run: string, isIdle: boolean): void {
    const session = this.sessions.get(run);
    if (!session || session.isIdle === isIdle) return;
    session.isIdle = isIdle;
    if (!isIdle) return;
    this.sessions.delete(run);
    this.sessions.set(run, session);
    this.admitWaiting();
  }

  /** With `only`, a newer session of the run is left alone. */
  end(run: string, only?: RunSession): void {
    const session = this.sessions.get(run);
    if (!session || session !== (only ?? session)) return;
    this.close(run, session);
    this.admitWaiting();
  }

  private close(run: string, session: RunSession): void {
    this.sessions.delete(run);
    session.connection?.retire();
  }

  private admitWaiting(): void {
    for (const waiter of this.waiting) {
      if (this.sessions.size >= this.limit && !this.closeIdle()) return;
      const session = { id: waiter.order.session, isIdle: false, hasSeenOnlyReads: true };
      this.sessions.set(waiter.order.run, session);
      this.waiting.delete(waiter);
      waiter.admit(session);
    }
  }

  /** One that saw only reads goes first, since it can be rebuilt without asking anyone. */
  private closeIdle(): boolean {
    const idle = [...this.sessions].filter(([, { isIdle, connection }]) => isIdle && connection);
    const chosen = idle.find(([, { hasSeenOnlyReads }]) => hasSeenOnlyReads) ?? idle[0];
    if (chosen) this.close(...chosen);
    return chosen !== undefined;
  }
}
