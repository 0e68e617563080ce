import { isDeepStrictEqual } from "node:util";
import { groupBy } from "es-toolkit/array";
import { isFinal } from "../rules/lookup.js";
import type { Call, RunState, TaskState } from "../rules/state.js";
import { statusOf } from "../rules/status.js";
import { stringifyJson } from "../workflow/json-text.js";
import { isObject, type Path } from "../workflow/json.js";
import { namesOf, placedTasksOf, withAnyItem } from "../workflow/task-names.js";
import { formatDuration } from "../workflow/time.js";
import type { Json } from "../workflow/types.js";
import type { Expectation, ExpectedCalls } from "./schema.js";

export interface Mismatch {
  /** Within the expectation. */
  path: Path;
  expected: string;
  actual: string;
}

/** An expected object may leave keys out, at any depth. A list must be whole. */
function fits(expected: Json, actual: Json | undefined): boolean {
  if (isObject(expected))
    return isObject(actual) && Object.entries(expected).every(([key, value]) => fits(value, actual[key]));
  if (!Array.isArray(expected)) return isDeepStrictEqual(expected, actual);
  return (
    Array.isArray(actual) &&
    actual.length === expected.length &&
    expected.every((item, index) => fits(item, actual[index]))
  );
}

const shown = (value: Json | undefined): string => stringifyJson(value) ?? "nothing";

type Standing = Pick<TaskState, "id" | "status" | "output" | "failure">;
type ExpectedTask = Exclude<NonNullable<Expectation["tasks"]>[string], string>;

/** By each of their names. A task of an item that has not started is pending, and skipped once its list is over. */
function tasksByName(state: RunState): Map<string, Standing[]> {
  const byName = new Map<string, Standing[]>();
  const over = new Set<string | undefined>();
  for (const { id, owner } of placedTasksOf(state, (list) => state.tasks.get(list)?.items?.length)) {
    const task = state.tasks.get(id);
    if (task ? isFinal(task) : over.has(owner)) over.add(id);
    const standing: Standing = task ?? { id, status: over.has(id) ? "skipped" : "pending" };
    for (const name of namesOf(id, state.workflow))
      if (!byName.get(name)?.push(standing)) byName.set(name, [standing]);
  }
  return byName;
}

function* taskMismatches(
  expected: ExpectedTask,
  { status, output, failure }: Standing,
  calls: Call[],
  path: Path,
): Generator<Mismatch> {
  if (expected.status && expected.status !== status) {
    yield { path, expected: expected.status, actual: failure ? `${status}: ${failure.message}` : status };
  }
  if (expected.output !== undefined && !fits(expected.output, output)) {
    yield { path: [...path, "output"], expected: shown(expected.output), actual: shown(output) };
  }
  if (expected.error && !failure?.message.includes(expected.error)) {
    yield { path: [...path, "error"], expected: shown(expected.error), actual: shown(failure?.message) };
  }
  if (expected.calls) yield* callMismatch(expected.calls, calls, [...path, "calls"]);
}

export function* mismatches(expect: Expectation, state: RunState, now: number): Generator<Mismatch> {
  const status = statusOf(state);
  if (expect.status && expect.status !== status)
    yield { path: ["status"], expected: expect.status, actual: status };

  const calls = [...state.calls.values()];
  const callsByTask = groupBy(calls, ({ task }) => task);

  const byName = tasksByName(state);

  for (const [name, written] of Object.entries(expect.tasks ?? {})) {
    const expected = typeof written === "string" ? { status: written } : written;
    const path = ["tasks", name];
    const tasks = byName.get(name) ?? byName.get(withAnyItem(name));
    if (!tasks) yield { path, expected: "an item at that index, counted from 0", actual: "a shorter list" };
    // Only the first item that differs, since a list may have thousands.
    for (const task of tasks ?? []) {
      const found = [...taskMismatches(expected, task, callsByTask[task.id] ?? [], path)];
      const lead = task.id === name ? "" : `${task.id}: `;
      yield* found.map((mismatch) => ({ ...mismatch, actual: lead + mismatch.actual }));
      if (found.length > 0) break;
    }
  }
  for (const [name, expected] of Object.entries(expect.outputs ?? {})) {
    const actual = state.outputs?.[name];
    if (!fits(expected, actual))
      yield { path: ["outputs", name], expected: shown(expected), actual: shown(actual) };
  }
  if (expect.calls) yield* callMismatch(expect.calls, calls, ["calls"]);

  const said = [...state.entries.values()].flatMap((entry) =>
    entry.kind === "say" || entry.kind === "reply" ? entry.text || [] : [],
  );
  for (const [index, text] of (expect.says ?? []).entries()) {
    if (!said.some((posted) => posted.includes(text))) {
      yield { path: ["says", index], expected: shown(text), actual: said.map(shown).join("\n") || "nothing" };
    }
  }
  const elapsed = (state.finishedAt ?? now) - state.startedAt;
  if (expect.elapsed !== undefined && expect.elapsed !== elapsed) {
    yield { path: ["elapsed"], expected: formatDuration(expect.elapsed), actual: formatDuration(elapsed) };
  }
}

/** Only the first difference: after one missing call, every later one is out of place too. */
function* callMismatch(expected: ExpectedCalls, actual: Call[], path: Path): Generator<Mismatch> {
  for (let index = 0; index < Math.max(expected.length, actual.length); index++) {
    const [wanted, made] = [expected[index], actual[index]];
    if (
      wanted &&
      wanted.tool === made?.tool &&
      wanted.status === made.status &&
      fits(wanted.with ?? {}, made.args)
    )
      continue;
    const none = index === 0 ? "no call" : "no further call";
    yield {
      path: [...path, index],
      expected: wanted
        ? [wanted.tool, wanted.with && shown(wanted.with), wanted.status].filter(Boolean).join(" ")
        : none,
      actual: made
        ? `${made.tool} ${shown(made.args)} ${made.status}${made.reason ? `: ${made.reason}` : ""}`
        : none,
    };
    return;
  }
}
