import type { Simulator } from "../simulator.js";

export type Found<T> = T | undefined | null | false;

const DEFAULT_TIMEOUT_MS = 15_000;

/** Looks again after every change. `describe` is called only on a timeout. */
export async function waitUntil<T>(
  slack: Simulator,
  describe: () => string,
  look: () => Found<T>,
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = look();
    if (found) return found;
    if (Date.now() >= deadline) {
      throw new Error(
        [`Waited ${timeoutMs} ms for ${describe()}`, ...slack.violations.map((v) => `Violation: ${v}`)].join(
          "\n",
        ),
      );
    }
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        slack.workspace.off("change", wake);
        setImmediate(resolve);
      };
      const timer = setTimeout(wake, deadline - Date.now());
      slack.workspace.on("change", wake);
    });
  }
}
