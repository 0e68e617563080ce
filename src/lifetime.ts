import type { Logger } from "pino";

/** A drain that takes longer is waiting for something that is down. What it leaves is taken over, as after a crash. */
const DRAIN_LIMIT = 60_000;
/** Under `npm start` one Ctrl-C arrives twice: from the terminal and from npm. */
const ECHO = 1000;

/** Resolves at the first SIGTERM or Ctrl-C. A second one ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let askedAt: number | undefined;
    const giveUp = (): never => {
      console.error("Stopped without waiting for the work in flight.");
      process.exit(1);
    };
    const onSignal = (): void => {
      askedAt ??= Date.now();
      if (Date.now() - askedAt > ECHO) giveUp();
      setTimeout(giveUp, DRAIN_LIMIT);
      resolve();
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  });
}

/** Keeps secrets out of crash reports, and the process alive when a library leaves a failed write unawaited. */
export function logStrayErrors(logger: () => Logger): void {
  process.on("unhandledRejection", (error) =>
    logger().error({ err: error }, "A background operation failed"),
  );
  process.on("uncaughtException", (error) => {
    logger().fatal({ err: error }, "Stopping after an unexpected error");
    process.exit(1);
  });
}

/** What has been started, to be stopped in the opposite order. */
export class Teardown {
  private readonly steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** Takes every step, also after one has failed, and then throws the last failure. */
  async run(): Promise<void> {
    const step = this.steps.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await this.run();
    }
  }
}
