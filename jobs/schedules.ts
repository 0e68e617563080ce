import type { WorkflowLibrary } from "../engine/library/library.js";
import type { Schedules } from "../engine/schedules/schedules.js";
import type { Jobs } from "./jobs.js";

export function keepSchedules(jobs: Jobs, schedules: Schedules, library: WorkflowLibrary): void {
  const lookAt = jobs.alarm("schedules", () => schedules.fireDue());
  // The alarm's sweep makes up for a job that could not be booked.
  library.events.on("changed", () => void lookAt(Date.now()).catch(() => {}));
}
