import type { KnownBlock } from "@slack/types";
import { isDraftWrite, savedSchema, subjectOf } from "../../engine/design/workflow.js";
import type { Call, RunState } from "../../engine/rules/state.js";
import { actions, inline, paragraph, preformatted, section, TEXT_LIMIT, truncate } from "../text.js";
import { authoringButton } from "./actions.js";
import { sizeOf, startOfSource } from "./source.js";

// With the rest of the message, this stays under what Slack takes in one.
const MOST_SOURCE_BLOCKS = 2;

/** What a design session's thread shows of an attempt to save the draft. */
export function changeMessage(
  state: RunState,
  call: Call,
): { text: string; blocks: KnownBlock[] } | undefined {
  if (!isDraftWrite(state, call)) return undefined;
  const name = subjectOf(state);
  if (call.status === "failed") {
    const text = `The draft of ${inline(name)} was not changed`;
    return {
      text,
      blocks: [section(`:x: *${text}*`), preformatted(truncate(call.reason ?? "", TEXT_LIMIT))],
    };
  }
  const saved = savedSchema.safeParse(call.output).data;
  if (!saved) return undefined;
  const { difference, exposure, warnings } = saved;
  const goesOn = "The difference goes on. *Publish* shows the whole draft first.";
  const text = `Draft of ${inline(name)} saved`;
  const blocks = [
    section(`:pencil2: *${text}*  ·  ${sizeOf(difference)}`),
    ...startOfSource(difference.text, MOST_SOURCE_BLOCKS, goesOn),
    section(
      warnings.length > 0 ? ":warning: *Check passed, with warnings*" : ":white_check_mark: *Check passed*",
    ),
    paragraph([...warnings, ...exposure].join("\n")),
    actions((["test", "publish", "export"] as const).map((action) => authoringButton(action, { name }))),
  ];
  return { text, blocks };
}
