import { type Expression, ExpressionError } from "../cel.js";
import { conditionOf, expressionsIn } from "../expression.js";
import { type Path, stringsIn } from "../json.js";
import type { PolicyUse, ToolUse } from "../kinds/format.js";
import type { Task } from "../types.js";

/** A place in a workflow that may hold expressions. */
export interface Site {
  path: Path;
  text: string;
  /** `check` and `shown` can read `output`. A `title` is evaluated before any task runs. */
  use: "template" | "title" | "shown" | "duration" | "moment" | "zone" | "if" | "check" | "allow";
}

export function sitesIn(value: unknown, path: Path, use: Site["use"] = "template"): Site[] {
  return stringsIn(value, path).map((found) => ({ ...found, use }));
}

export function expressionsAt({ text, use }: Site): Expression[] {
  return use === "if" || use === "check" || use === "allow" ? [conditionOf(text)] : expressionsIn(text);
}

/** For checks that leave a malformed expression to the check that reports it. */
export function wellFormedAt(site: Site): Expression[] {
  try {
    return expressionsAt(site);
  } catch (error) {
    if (error instanceof ExpressionError) return [];
    throw error;
  }
}

export function conditionSites(task: Task, path: Path): Site[] {
  return [...sitesIn({ if: task.if }, path, "if"), ...sitesIn({ check: task.check }, path, "check")];
}

export function showSites({ show }: Task, path: Path, use: Site["use"]): Site[] {
  return sitesIn({ show }, path, use);
}

/** What settles who decides. */
export function deciderSites({ policy: { approvers, exclude, quorum, escalate }, path }: PolicyUse): Site[] {
  return [
    ...sitesIn({ approvers, exclude, quorum, escalate: { to: escalate?.to } }, path),
    ...sitesIn(escalate?.after, [...path, "escalate", "after"], "duration"),
  ];
}

export function policySites(use: PolicyUse): Site[] {
  const { expires, remind } = use.policy;
  return [...deciderSites(use), ...sitesIn({ expires, remind }, use.path, "duration")];
}

/** What settles or bounds a call's arguments. */
export function toolSites({ key, args, allow, path }: ToolUse): Site[] {
  return [...sitesIn({ [key]: args }, path), ...sitesIn({ allow }, path, "allow")];
}
