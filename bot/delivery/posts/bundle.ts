import type { KnownBlock } from "@slack/types";
import type { NewPost } from "./plan.js";
import type { Wanted } from "./post.js";

const MAX_BYTES = 10_000;
/** Of Slack's 50, since it expands Markdown into several. */
const MAX_BLOCKS = 24;
/** What a message that is yet to change may grow by. */
const ROOM_TO_GROW = 2500;

/** One post: a message, below any that share it. */
interface Bundle {
  message: Wanted;
  prefix: KnownBlock[];
  covers: string[];
  tasks: string[];
}

const tasksOf = ({ place }: Wanted): string[] => (place.kind === "reply" && place.task ? [place.task] : []);

/**
 * The first of the waiting messages, with as many of the next as may share its post: a channel takes only
 * one post a second. A card shares even in a quiet channel, where the next run may need the turn a moment later.
 */
export function bundleOf({ message, behind }: NewPost, lastTask: string | undefined): Bundle {
  const headingOf = (one: Wanted, taskAbove: string | undefined): KnownBlock[] =>
    one.heading && tasksOf(one)[0] !== taskAbove ? [one.heading] : [];
  let bundle: Bundle = { message, prefix: headingOf(message, lastTask), covers: [], tasks: tasksOf(message) };
  for (const next of behind) {
    const { message: above, covers, tasks } = bundle;
    if (!mayFollow(above, next)) break;
    const heading = headingOf(next, tasks.at(-1) ?? lastTask);
    const divider: KnownBlock[] = next.isFinal || heading.length > 0 ? [] : [{ type: "divider" }];
    const prefix = [...bundle.prefix, ...above.blocks, ...divider, ...heading];
    const blocks = [...prefix, ...next.blocks];
    const bytes = Buffer.byteLength(JSON.stringify(blocks)) + (next.isFinal ? 0 : ROOM_TO_GROW);
    if (blocks.length > MAX_BLOCKS || bytes > MAX_BYTES) break;
    bundle = { message: next, prefix, covers: [...covers, above.key], tasks: [...tasks, ...tasksOf(next)] };
  }
  return bundle;
}

function mayFollow({ place, isFinal }: Wanted, next: Wanted): boolean {
  if (place.kind !== "reply" || next.place.kind !== "reply" || place.session !== next.place.session)
    return false;
  return Boolean(isFinal && !next.file && (next.isFinal || next.priority === "request"));
}
