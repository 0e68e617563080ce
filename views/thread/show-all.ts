import type { KnownBlock } from "@slack/types";
import type { Request, RunState } from "../../engine/rules/state.js";
import { preformatted, quote, section, visible } from "../text.js";
import { permitLine, permitTerms } from "./permit.js";
import { exactly } from "./values.js";

/** A modal holds 100 blocks and 250 kB; a page of these stays within both in any script. */
const BLOCKS_PER_PAGE = 80;
const BYTES_PER_PAGE = 150_000;

const pieces = (text: string): string[] => text.match(/[^]{1,2800}$|[^]{1400,2800}\n|[^]{1,2800}/gu) ?? [];
const words = (text = ""): KnownBlock[] => pieces(text).map(quote);
const exact = (text: string): KnownBlock[] => pieces(text).map(preformatted);

/** All that a request's card may have shortened, in pages that each fit a modal. */
export function showAllPages(request: Request, state?: RunState): KnownBlock[][] {
  const pages: KnownBlock[][] = [[]];
  let bytes = 0;
  for (const block of everything(request, state)) {
    const size = Buffer.byteLength(JSON.stringify(block));
    if (pages.at(-1)?.length === BLOCKS_PER_PAGE || bytes + size > BYTES_PER_PAGE) {
      pages.push([]);
      bytes = 0;
    }
    pages.at(-1)?.push(block);
    bytes += size;
  }
  return pages;
}

function everything(request: Request, state: RunState | undefined): KnownBlock[] {
  switch (request.kind) {
    case "approval":
      return [
        ...words(visible(request.title)),
        ...words(request.summary),
        ...request.permits.flatMap((permit, index) => [
          section(`*${index + 1}.* ${permitLine(permit)}`),
          ...exact(permitTerms(permit)),
        ]),
      ];
    case "form":
      return words(request.prompt);
    case "question":
      return [request.text, ...(request.choices ?? []), ...(request.suggestions ?? [])].flatMap((text) =>
        words(text),
      );
    case "elicitation":
      return [
        ...words(request.question.message),
        ...("url" in request.question ? exact(visible(request.question.url)) : []),
      ];
    case "recovery":
      return [...words(request.reason), ...exact(exactly(state?.calls.get(request.call)?.args ?? {}))];
    case "stall":
      return words(request.reason);
    case "worker":
      return words(request.question);
    default:
      return [section("The card shows everything.")];
  }
}
