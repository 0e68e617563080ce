import { createRequire } from "node:module";
import type * as Cron from "cron-parser";
import type { Fault } from "../document.js";
import { isTemplate } from "../expression.js";
import { faultsIn } from "../fields/field-schemas.js";
import { checkInputs, describeErrors } from "../fields/fields.js";
import { type Path, stringsIn } from "../json.js";
import { quoted } from "../suggest.js";
import type { Fields } from "../types.js";
import { unknown } from "./configured.js";
import type { Subject } from "./subject.js";
import { checkList } from "./value-types.js";

export function* checkFields(fields: Fields, path: Path): Generator<Fault> {
  yield* faultsIn(fields, path);
  yield* checkPlain(fields, path);
}

/** For a value that is used as it is written. */
export function* checkPlain(value: unknown, at: Path): Generator<Fault> {
  for (const { text, path } of stringsIn(value, at)) {
    if (isTemplate(text))
      yield {
        path,
        message: `${path.join(".")} is never evaluated, so it cannot hold an expression. Write the value itself.`,
      };
  }
}

export function* checkShown(subject: Subject): Generator<Fault> {
  for (const task of subject.ownTasks) {
    for (const [index, entry] of (task.show ?? []).entries()) {
      const path = subject.pathOf(task, "show", index);
      if ("table" in entry) yield* checkList(subject, task, entry.table, [...path, "table"]);
      if ("link" in entry && !/^(https?:\/\/|\$\{\{)/i.test(entry.link))
        yield {
          path: [...path, "link"],
          message: `${quoted(entry.link)} is not a web address. Begin it with https://.`,
        };
    }
  }
}

export function* checkSchedules({ workflow, environments }: Subject): Generator<Fault> {
  for (const [index, { cron, channel, environment, inputs }] of workflow.schedules.entries()) {
    const path = ["schedules", index];
    const cause = cronFault(cron);
    if (cause) {
      yield {
        path: [...path, "cron"],
        message: `${quoted(cron)} is not a cron schedule: ${cause}. Write minute, hour, day, month and weekday, such as "0 9 * * 1-5".`,
      };
    }
    if (workflow.audience === "channel" && channel === undefined) {
      yield {
        path,
        message: "This workflow's audience is a channel, and its schedule names none. Add channel.",
      };
    }
    if (environment !== undefined) {
      yield* unknown(
        "environment",
        environment,
        environments.map(({ name }) => name),
        [...path, "environment"],
        "Remove it.",
      );
    }
    const checked = checkInputs(workflow.inputs, inputs);
    if (!checked.ok)
      yield {
        path: [...path, "inputs"],
        message: `This schedule could never start a run. Correct its inputs: ${describeErrors(checked.errors)}`,
      };
  }
}

function cronFault(cron: string): string | undefined {
  // The parser would fill in missing fields, and guess wrong.
  if (!cron.startsWith("@") && cron.split(/\s+/).length < 5) return "it has fewer than five fields";
  const { CronExpressionParser } = createRequire(import.meta.url)("cron-parser") as typeof Cron;
  try {
    CronExpressionParser.parse(cron, { currentDate: 0, tz: "UTC" }).next();
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
