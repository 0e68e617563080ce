// How many requests one server or model is given at once by this process, and who goes next.

/** The limit without `maxConcurrent`. Even if three servers hang, the default `activeRuns` has room for other work. */
const USUAL_MOST = 64;
/** A server may be taking its calls one at a time, so it gets more than this only by answering quickly. */
const SERVER_AT_FIRST = 20;
/** After a 429, more are tried this often: one more, then three, then seven. */
const PROBE_MS = 2000;
/** The share of its timeout within which an answer counts as quick. */
const QUICK = 0.1;

/** One request's place among those that may be under way at once. */
export interface Place {
  isShared(): boolean;
  /** Frees the place, once. Give the `timeout` of a call that succeeded: a quick answer raises the limit. */
  leave(how?: { isRateLimited?: boolean; timeout?: number }): void;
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

  constructor(
    kind: "server" | "model",
    private readonly maxConcurrent: number | undefined,
  ) {
    this.most = maxConcurrent ?? (kind === "server" ? SERVER_AT_FIRST : USUAL_MOST);
  }

  get free(): number {
    const { most, refused } = this;
    const tolerated = refused
      ? refused.level + 2 ** Math.floor((Date.now() - refused.at) / PROBE_MS) - 1
      : most;
    if (tolerated > most) this.refused = undefined;
    return Math.max(0, Math.min(most, tolerated) - this.taken);
  }

  enter(): Place {
    this.taken++;
    const since = performance.now();
    let hasLeft = false;
    const leave: Place["leave"] = ({ isRateLimited, timeout = 0 } = {}) => {
      if (hasLeft) return;
      hasLeft = true;
      // The requests still under way were not refused, so the server or model can take that many.
      if (isRateLimited) this.refused = { at: Date.now(), level: Math.max(1, this.taken - 1) };
      const mayGrow = this.maxConcurrent === undefined && this.taken >= this.most && this.most < USUAL_MOST;
      if (mayGrow && performance.now() - since < timeout * QUICK) this.most++;
      this.release();
    };
    return {
      isShared: () => this.taken > 1,
      leave,
      stepAside: () => this.maxConcurrent === undefined && leave(),
    };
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
