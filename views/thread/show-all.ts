import type { KnownBlock } from "@slack/types";
import type { Request, RunState } from "../../engine/rules/state.js";
import { lines, pagesOf } from "../layout.js";
import { viewOf } from "../requests/index.js";
import { inline, piecesOf, preformatted, quote, section } from "../text.js";
import { realCallWarning } from "./marks.js";
import { differenceLine, groupLine, type PermitGroup, placeOf } from "./permit-groups.js";

const BLOCKS_PER_PAGE = 80;
const BYTES_PER_PAGE = 150_000;

/** A single call goes by its number, as it does in Edit. */
function leadOf(state: RunState, group: PermitGroup): string {
  const isSingle = group.permits.length === 1;
  return lines(
    group.permits[0].within && placeOf(state, group),
    `${isSingle ? `*${group.index + 1}.* ` : ""}${groupLine(state, group)}`,
    !isSingle && differenceLine(group),
  );
}

/** All that a request's card may have shortened, in pages that each fit a modal. */
export function showAllPages(request: Request, state: RunState): KnownBlock[][] {
  const view = viewOf(request);
  const blocks = view.fullTerms(request, state).flatMap((term = ""): KnownBlock[] => {
    if (typeof term === "string") return piecesOf(term).map(quote);
    const lead = term.group ? leadOf(state, term.group) : term.label && `*${inline(term.label)}*`;
    return [...(lead ? [section(lead)] : []), ...piecesOf(term.exact).map(preformatted)];
  });
  blocks.push(...(view.appendix?.(state) ?? []));
  if (blocks.length === 0) blocks.push(section("The card shows everything."));
  const warning = realCallWarning(state, request);
  return pagesOf(warning ? [section(warning), ...blocks] : blocks, BLOCKS_PER_PAGE, BYTES_PER_PAGE);
}
