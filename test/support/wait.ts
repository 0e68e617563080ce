import { vi } from "vitest";

/** Tries `probe` until it gives something truthy without throwing, and returns that. */
export function until<Value>(probe: () => Value | Promise<Value>, timeout = 20_000) {
  return vi.waitFor(
    async () => {
      const value = await probe();
      if (!value) throw new Error(`Not within ${timeout / 1000} s: ${probe.toString()}`);
      return value as Exclude<NonNullable<Value>, false>;
    },
    { timeout, interval: 40 },
  );
}
