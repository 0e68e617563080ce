import type { Risk } from "../../config.js";
import type { Fault } from "../document.js";
import type { RequiredRead } from "../kinds/format.js";
import { formatOf } from "../kinds/index.js";
import type { Subject } from "./subject.js";

const reasons: Record<RequiredRead["key"], string> = {
  until: "until would send it again and again. Poll a read in a task of its own",
  verify: "verify would send it without anyone's approval. Name a read",
  recheck: "recheck would send it a second time. Name only reads",
};

/** Refuses a known write where only a read may stand. A tool of unknown risk is left to its server's word. */
export function* checkReads(
  subject: Subject,
  riskOf: (tool: string) => Risk | "unknown" = (tool) => subject.riskOf(tool),
): Generator<Fault> {
  for (const task of subject.ownTasks) {
    for (const { tool, key, path } of formatOf(task).requiredReads?.(task, subject) ?? []) {
      if (!["read", "unknown"].includes(riskOf(tool)))
        yield {
          path,
          message: `${tool} is not a read, and ${reasons[key]}, or set its risk to read in threadrun.yml if that is true.`,
        };
    }
  }
}
