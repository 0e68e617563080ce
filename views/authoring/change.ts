import type { KnownBlock } from "@slack/types";
import { isDraftWrite, savedSchema, subjectOf } from "../../engine/design/workflow.js";
import type { Call, RunState } from "../../engine/rules/state.js";
import { actions, context, inline, paragraph, preformatted, section, TEXT_LIMIT, truncate } from "../text.js";
import { authoringButton } from "./actions.js";
import { sizeOf, sourceBlocks } from "./source.js";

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
  const source = sourceBlocks(difference.text);
  const text = `Draft of ${inline(name)} saved`;
  const blocks = [
    section(`:pencil2: *${text}*  ·  ${sizeOf(difference)}`),
    ...source.slice(0, MOST_SOURCE_BLOCKS),
    ...(source.length > MOST_SOURCE_BLOCKS
      ? [context("The difference goes on. *Publish* shows the whole draft first.")]
      : []),
    section(
      warnings.length > 0 ? ":warning: *Check passed, with warnings*" : ":white_check_mark: *Check passed*",
    ),
    paragraph([...warnings, ...exposure].join("\n")),
    actions([
      authoringButton("test", { name }),
      authoringButton("publish", { name }),
      authoringButton("export", { name }),
    ]),
  ];
  return { text, blocks };
}
