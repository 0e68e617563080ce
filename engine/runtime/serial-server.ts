// Finds out that a server takes its calls one at a time, and how many of them then fit in a timeout.
import { takeWhile } from "es-toolkit/array";

/** The share of a call's timeout that it may be expected to spend at the server. */
const SHARE = 0.5;
/** With two at once, one can still overtake the other and show that the server has changed. */
const FEWEST = 2;
/** Calls that take a smaller share of their timeout are no evidence: any server answers those in order. */
const BRIEF = 0.01;
/** The weight of the latest call in the mean. */
const LATEST = 0.2;

/** In ms. */
export interface Sent {
  at: number;
  timeout: number;
}

export class SerialServer {
  /** Oldest first. */
  private readonly unanswered = new Set<Sent>();
  /** Those among them that have timed out. They are still ahead of any new call. */
  private readonly overdue = new Set<Sent>();
  private last?: { sentAt: number; answeredAt: number; took: number };
  /** The mean share of its timeout that a call takes. Set while the server is taken to be serial. */
  private cost?: number;

  /** How many calls may be awaited at once. */
  get most(): number {
    return this.cost ? Math.max(FEWEST, Math.floor(SHARE / this.cost)) - this.overdue.size : Infinity;
  }

  send(timeout: number): Sent {
    const call = { at: performance.now(), timeout };
    this.unanswered.add(call);
    return call;
  }

  forget(call: Sent): void {
    this.unanswered.delete(call);
    this.overdue.delete(call);
  }

  /** Counts a call that has timed out until the server has been silent for a whole timeout. */
  keep(call: Sent, onSilence: () => void): void {
    if (!this.unanswered.has(call)) return;
    if (this.last && performance.now() - this.last.answeredAt < call.timeout) {
      this.overdue.add(call);
      setTimeout(() => this.keep(call, onSilence), call.timeout).unref();
    } else if (this.overdue.delete(call)) onSilence();
  }

  takeAnswer(call: Sent): void {
    const { last, cost, unanswered } = this;
    if (!unanswered.has(call)) return;
    this.forget(call);
    const now = performance.now();
    const took = now - Math.max(call.at, last?.answeredAt ?? 0);
    this.last = { sentAt: call.at, answeredAt: now, took };
    // Calls that were sent together may arrive in any order.
    const together = took / 2;
    const overtaken = takeWhile([...unanswered], ({ at }) => call.at - at > together);
    for (const other of overtaken) this.forget(other);
    // Of two that were sent together, the second took about as long again once the first was answered.
    const hasQueued =
      last && Math.abs(call.at - last.sentAt) < together && took < last.took * 2 && last.took < took * 2;
    const share = took / call.timeout;
    const mean = cost ? cost + (share - cost) * LATEST : hasQueued ? share : 0;
    this.cost = mean > BRIEF && !overtaken.length ? mean : undefined;
  }
}
