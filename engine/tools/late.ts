// A write that runs out of time is not called off: its answer may yet come, and spare a person the question.
import type { ToolOutcome } from "../ports.js";

/** For how long after its timeout a write is still listened to. */
export const LATE_MS = 30 * 60_000;

/** For each server, since each may keep a socket or a process open. */
const MOST_LISTENED_TO = 200;

export class LateAnswers {
  private count = 0;

  get hasRoom(): boolean {
    return this.count < MOST_LISTENED_TO;
  }

  /** Gives `answer` if it comes within `timeout`, in ms or as a signal; else what `onTimeout` says, with `late`. */
  within(
    timeout: number | AbortSignal,
    answer: Promise<ToolOutcome>,
    onTimeout: () => ToolOutcome,
  ): Promise<ToolOutcome> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        this.count++;
        resolve({ ...onTimeout(), late: answer.finally(() => this.count--) });
      };
      const timer = typeof timeout === "number" ? setTimeout(giveUp, timeout) : undefined;
      if (typeof timeout !== "number") timeout.addEventListener("abort", giveUp);
      answer.then((outcome) => {
        clearTimeout(timer);
        resolve(outcome);
      }, reject);
    });
  }
}
