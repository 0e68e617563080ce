const MINUTE_MS = 60_000;
// One post a second in a channel, with room for the short bursts that Slack tolerates.
export const CHANNEL_POSTS = 5;
export const CHANNEL_WINDOW_MS = 5000;

export class RateLimits {
  readonly #recent = new Map<string, number[]>();

  /** Counts the call and returns 0, or returns the seconds to wait. */
  admit(method: string, perMinute: number, channel?: string): number {
    const now = Date.now();
    const windows = [{ key: method, most: perMinute, ms: MINUTE_MS }];
    if (method === "chat.postMessage")
      windows.push({ key: `${method} ${channel}`, most: CHANNEL_POSTS, ms: CHANNEL_WINDOW_MS });
    const waits = windows.map(({ key, most, ms }) => (this.#recent.get(key)?.at(-most) ?? 0) + ms - now);
    const wait = Math.max(...waits);
    if (wait > 0) return Math.ceil(wait / 1000);
    for (const { key, most } of windows)
      this.#recent.set(key, [...(this.#recent.get(key) ?? []), now].slice(-most));
    return 0;
  }
}
