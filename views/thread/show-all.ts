import type { KnownBlock } from "@slack/types";
import type { Permit, Request, RunState } from "../../engine/rules/state.js";
import { pagesOf } from "../layout.js";
import { piecesOf, preformatted, quote, section, visible } from "../text.js";
import { followUpMessage } from "./follow-up.js";
import { realCallWarning } from "./marks.js";
import { permitLine, permitTerms } from "./permit.js";
import { exactly } from "./values.js";

const BLOCKS_PER_PAGE = 80;
const BYTES_PER_PAGE = 150_000;

/** All that a request's card may have shortened, in pages that each fit a modal. */
export function showAllPages(request: Request, state: RunState): KnownBlock[][] {
  return pagesOf(everything(request, state), BLOCKS_PER_PAGE, BYTES_PER_PAGE);
}

function everything(request: Request, state: RunState): KnownBlock[] {
  let permits = 0;
  const blocks: KnownBlock[] = fullTerms(request, state).flatMap(({ text, isExact, permit }) => [
    ...(permit ? [section(`*${++permits}.* ${permitLine(state, permit)}`)] : []),
    ...piecesOf(text).map(isExact ? preformatted : quote),
  ]);
  if (request.kind === "approval")
    blocks.push(...followUpMessage(state, (text) => piecesOf(text).map(quote)));
  const warning = realCallWarning(state, request);
  return [
    ...(warning ? [section(warning)] : []),
    ...(blocks.length > 0 ? blocks : [section("The card shows everything.")]),
  ];
}

/** Somebody's words, or an exact value, such as the terms of `permit`. */
interface Term {
  text: string;
  isExact?: true;
  permit?: Permit;
}

const words = (...texts: (string | undefined)[]): Term[] => texts.flatMap((text) => (text ? { text } : []));
const exact = (text: string): Term => ({ text, isExact: true });

export function fullTerms(request: Request, state: RunState): Term[] {
  switch (request.kind) {
    case "approval":
      return [
        ...words(visible(request.title), request.summary),
        ...request.permits.map((permit) => ({ ...exact(permitTerms(permit)), permit })),
      ];
    case "form":
      return words(request.prompt);
    case "question":
      return words(request.text, ...(request.choices ?? []), ...(request.suggestions ?? []));
    case "elicitation": {
      const { question } = request;
      return [...words(question.message), ...("url" in question ? [exact(visible(question.url))] : [])];
    }
    case "recovery":
      return [...words(request.reason), exact(exactly(state.calls.get(request.call)?.args ?? {}))];
    case "stall":
      return words(request.reason);
    case "worker":
      return words(request.question);
    default:
      return [];
  }
}
