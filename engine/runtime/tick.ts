import type { Logger } from "pino";
import type { Heartbeat } from "./heartbeat.js";
import type { Writer } from "./writer.js";

/** Has a run look at the time and at what it can do. It never rejects: the next sweep repeats one that failed. */
export type Tick = (run: string, isAdmission?: boolean) => Promise<void>;

export function createTick(writer: Writer, heartbeat: Heartbeat, logger: Logger): Tick {
  return async (run, isAdmission = false) => {
    if (!heartbeat.isServing) return;
    const tick = { type: "tick" } as const;
    await (isAdmission ? writer.submit(run, tick, true) : writer.report(run, tick)).catch((error: unknown) =>
      logger.error({ err: error, run }, "Could not move a run on"),
    );
  };
}
