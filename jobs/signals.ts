import type { Signals } from "../engine/signals/signals.js";
import type { Jobs } from "./jobs.js";

export function matchSignals(jobs: Jobs, signals: Signals): void {
  const lookAt = jobs.alarm("signals", () => signals.match());
  // The alarm's sweep makes up for a job that could not be booked.
  signals.onArrival = () => void lookAt(Date.now()).catch(() => {});
}
