// How a model is given the output of a task: whole, or its beginning and a file that has it all.
import { isDeepStrictEqual } from "node:util";
import type { RunState, TaskState } from "../state.js";
import { framed, resultText } from "./wording.js";

const PREVIEW = 2000;

/** No stored file has a slash in its name, so these never hide one. */
const fileNameOf = (task: string): string => `outputs/${task}`;

function outputText(state: RunState, { output, call }: TaskState): string | undefined {
  if (output === undefined) return undefined;
  // A result too large for the log leaves no output, but a text that names its file.
  const text = isDeepStrictEqual(output, {}) ? state.calls.get(call ?? "")?.text : undefined;
  return resultText({ output, text });
}

/** For `read_file`. The log has the output already, so no copy is stored. */
export function outputFile(state: RunState, name: string): string | undefined {
  const task = state.tasks.get(/^outputs\/(.+)/.exec(name)?.[1] ?? "");
  return task && outputText(state, task);
}

/** The longest that each may be, if short texts stay whole and the long ones share what is left. */
function shareOf(texts: (string | undefined)[], limit: number): number {
  const lengths = texts.flatMap((text) => text?.length ?? []).sort((a, b) => a - b);
  let room = limit;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(room / (lengths.length - index));
    if (length > share) return share;
    room -= length;
  }
  return limit;
}

/** One entry for each task. Together their outputs take at most `limit` characters. */
export function describeTasks(state: RunState, tasks: TaskState[], limit: number): string[] {
  const outputs = tasks.map((task) => outputText(state, task));
  const share = shareOf(outputs, limit);
  return tasks.map(({ id, definition, status, summary, failure }, index) => {
    const line = [`- ${id} ("${definition.title}"): ${status}.`, summary, failure?.message]
      .filter(Boolean)
      .join(" ");
    const text = outputs[index];
    if (text === undefined) return line;
    if (text.length <= share) return `${line} Output:\n${framed(text)}`;
    const file = `Its output is too large to show. It is the file "${fileNameOf(id)}"; read it with read_file.`;
    return `${line} ${file} It begins:\n${framed(text.slice(0, Math.min(PREVIEW, share)))}`;
  });
}
