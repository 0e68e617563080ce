// How many requests one server or model is given at once by this process, and who goes next.
import type { ToolOutcome } from "../ports.js";
import { type Sent, SerialServer } from "./serial-server.js";

/** The limit without `maxConcurrent`. Even if three servers hang, the default `activeRuns` has room for other work. */
const SERVER_MOST = 64;
/** Runs keep their sessions while a model hangs, so this is less than the default `serverSessions`. */
const MODEL_MOST = 40;
/** A server may be taking its calls one at a time, so it gets more than this only by answering quickly. */
const SERVER_AT_FIRST = 20;
/** After a 429, more are tried this often: one more, then three, then seven. */
const PROBE_MS = 2000;
/** The share of its timeout within which an answer counts as quick. */
const QUICK = 0.1;

/** One request's place among those that may be under way at once. */
export interface Place {
  isShared(): boolean;
  /** Frees the place, once. How a call ended may raise or lower the limit. */
  leave(how?: Partial<Pick<ToolOutcome, "kind" | "isRateLimited" | "late">>): void;
  /** While a person is asked, a call keeps its place only if the config sets the bound. */
  stepAside(): void;
}

export class ConcurrencyLimit {
  /** Requests under way, and places kept for those that are about to be. */
  taken = 0;
  /** Each is given a place when its turn comes, by run and in the order of asking. */
  readonly waiting = new Map<string, () => void>();
  private most: number;
  private refused?: { at: number; level: number };
  private probe?: NodeJS.Timeout;
  private readonly serial = new SerialServer();

  constructor(
    kind: "server" | "model",
    private readonly maxConcurrent: number | undefined,
  ) {
    this.most = maxConcurrent ?? (kind === "server" ? SERVER_AT_FIRST : MODEL_MOST);
  }

  get free(): number {
    const { most, refused } = this;
    const tolerated = refused
      ? refused.level + 2 ** Math.floor((Date.now() - refused.at) / PROBE_MS) - 1
      : most;
    if (tolerated > most) this.refused = undefined;
    return Math.max(0, Math.min(most, tolerated, this.serial.most) - this.taken);
  }

  /** Give a call's `timeout`, so that the limit can follow how its server answers. */
  enter(timeout?: number): Place {
    this.taken++;
    const call = timeout && this.maxConcurrent === undefined ? this.serial.send(timeout) : undefined;
    let hasLeft = false;
    const leave: Place["leave"] = ({ isRateLimited, ...ending } = {}) => {
      if (hasLeft) return;
      hasLeft = true;
      // The requests still under way were not refused, so the server or model can take that many.
      if (isRateLimited) this.refused = { at: Date.now(), level: Math.max(1, this.taken - 1) };
      if (call) this.learn(call, ending);
      this.release();
    };
    return {
      isShared: () => this.taken > 1,
      leave,
      stepAside: () => this.maxConcurrent === undefined && leave(),
    };
  }

  private learn(call: Sent, { kind, late }: Partial<Pick<ToolOutcome, "kind" | "late">>): void {
    const isQuick = kind === "result" && performance.now() - call.at < call.timeout * QUICK;
    if (isQuick && this.taken >= this.most && this.most < SERVER_MOST) this.most++;
    if (kind === "result" || kind === "error") this.serial.takeAnswer(call);
    else if (!late) this.serial.forget(call);
    else {
      this.serial.keep(call, () => this.admit());
      void late
        .catch(() => ({}))
        .then((ending) => {
          this.learn(call, ending);
          this.admit();
        });
    }
  }

  release(): void {
    this.taken--;
    this.admit();
  }

  admit(): void {
    for (const [run, begin] of this.waiting) {
      if (!this.free) break;
      this.waiting.delete(run);
      this.taken++;
      begin();
    }
    if (!this.waiting.size || !this.refused || this.probe) return;
    const wait = PROBE_MS - ((Date.now() - this.refused.at) % PROBE_MS);
    this.probe = setTimeout(() => {
      this.probe = undefined;
      this.admit();
    }, wait).unref();
  }
}
