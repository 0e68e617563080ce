// `show`: what a task puts in the thread when it ends, or on its card if it asks people.
import { ExpressionError } from "../../workflow/cel.js";
import { render, renderText, type Scope } from "../../workflow/expression.js";
import { stringifyJson } from "../../workflow/json-text.js";
import { isObject } from "../../workflow/json.js";
import type { Json, Show } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { isAuthorsFault, renderOptional, scopeOf } from "../scope.js";
import type { RunState, Shown, TaskState } from "../state.js";

/** For all of one task's entries, which are stored in one commit. */
const MOST_CHARACTERS = 4_000_000;
/** Of Slack's 3,000. */
const LONGEST_ADDRESS = 2000;

const misfit = (source: Json, value: Json, problem: string): ExpressionError =>
  new ExpressionError(
    typeof source === "string" ? source : "table",
    `yields ${stringifyJson(value).slice(0, 80)}, ${problem}`,
  );

function contentOf({ files }: RunState, entry: Show, scope: Scope): Shown {
  if ("code" in entry) return { kind: "code", text: renderText(entry.code, scope), language: entry.language };
  if ("diff" in entry) return { kind: "diff", text: renderText(entry.diff, scope) };
  if ("table" in entry) {
    const rows = render(entry.table, scope);
    if (Array.isArray(rows) && rows.every(isObject)) return { kind: "table", rows };
    throw misfit(entry.table, rows, "not a list of objects. Give table one object for each row.");
  }
  if ("link" in entry) {
    const url = renderText(entry.link, scope).trim();
    if (/^https?:\/\/[^\s\p{C}]+$/iu.test(url) && URL.canParse(url) && url.length <= LONGEST_ADDRESS)
      return { kind: "link", url };
    throw misfit(entry.link, url, `not an http or https address of up to ${LONGEST_ADDRESS} characters.`);
  }
  const name = renderText(entry.file, scope);
  if ((files.get(name)?.status ?? "failed") !== "failed") return { kind: "file", name };
  throw misfit(entry.file, name, "and the run has no file of that name.");
}

/** `onFault` gives what stands in for an entry that cannot be worked out. */
function renderAll(
  state: RunState,
  task: TaskState,
  scope: Scope,
  onFault: (error: Error) => Shown,
): Shown[] {
  let room = MOST_CHARACTERS;
  return (task.definition.show ?? []).map((entry) => {
    try {
      const shown = { ...contentOf(state, entry, scope), title: renderOptional(entry.title, scope) };
      const size = stringifyJson(shown).length;
      if (size > room)
        throw new ExpressionError(
          shown.kind,
          `takes its task's show over the limit of ${MOST_CHARACTERS.toLocaleString("en")} characters. Show less.`,
        );
      room -= size;
      return shown;
    } catch (error) {
      if (!isAuthorsFault(error)) throw error;
      return onFault(error);
    }
  });
}

/** Throws for a faulty entry, so that nobody is asked without seeing what they were meant to see. */
export const shownOnCard = (state: RunState, task: TaskState): Shown[] | undefined =>
  task.definition.show &&
  renderAll(state, task, scopeOf(state, task), (error) => {
    throw error;
  });

/** The task's work is done by now, so a faulty entry only says what is wrong with it. */
export function showResult(decision: Decision, task: TaskState): void {
  const { state } = decision;
  const scope = { ...scopeOf(state, task), output: task.output ?? {} };
  const problem = (text: string): Shown => ({ kind: "problem", text });
  const shown = state.calls.get(task.call ?? "")?.isTooLarge
    ? [problem("The result is over the limit of a million characters that expressions can read.")]
    : renderAll(state, task, scope, ({ message }) => problem(message));
  decision.emit({ type: "task_shown", task: task.id, shown });
}
