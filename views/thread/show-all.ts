import type { KnownBlock } from "@slack/types";
import type { Request, RunState } from "../../engine/rules/state.js";
import { pagesOf } from "../layout.js";
import { viewOf } from "../requests/index.js";
import { piecesOf, preformatted, quote, section } from "../text.js";
import { realCallWarning } from "./marks.js";
import { permitLine } from "./permit.js";

const BLOCKS_PER_PAGE = 80;
const BYTES_PER_PAGE = 150_000;

/** All that a request's card may have shortened, in pages that each fit a modal. */
export function showAllPages(request: Request, state: RunState): KnownBlock[][] {
  const view = viewOf(request);
  let permits = 0;
  const blocks = view.fullTerms(request, state).flatMap((term = ""): KnownBlock[] => {
    if (typeof term === "string") return piecesOf(term).map(quote);
    const lead = term.permit ? [section(`*${++permits}.* ${permitLine(state, term.permit)}`)] : [];
    return [...lead, ...piecesOf(term.exact).map(preformatted)];
  });
  blocks.push(...(view.appendix?.(state) ?? []));
  if (blocks.length === 0) blocks.push(section("The card shows everything."));
  const warning = realCallWarning(state, request);
  return pagesOf(warning ? [section(warning), ...blocks] : blocks, BLOCKS_PER_PAGE, BYTES_PER_PAGE);
}
