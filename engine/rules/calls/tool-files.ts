import type { Decision } from "../decision.js";
import { addFile, objectionToFile } from "../files.js";
import type { Call, ToolFiles } from "../state.js";

/** Makes files of the run of what came with a call's answer, and says so for the agent; empty if nothing came. */
export function keepToolFiles(decision: Decision, call: Call, { files = [], filesLost }: ToolFiles): string {
  const { id, tool, session, task } = call;
  const notice = (text: string): string => {
    decision.emit({ type: "run_noticed", text, session, task });
    return text;
  };
  const lines = files.map(({ extension, blob }) => {
    const name = `${tool}-${id}.${extension}`;
    const objection = objectionToFile(decision, name, blob.size);
    if (objection) return notice(`A file from ${tool} was not kept. ${objection}`);
    return `The file "${addFile(decision, { name, blob, tool, call: id }, call)}" came with it, and is shown in the thread.`;
  });
  if (filesLost) lines.push(notice(`${filesLost} of the files from ${tool} could not be kept.`));
  return lines.map((line) => `\n\n${line}`).join("");
}
