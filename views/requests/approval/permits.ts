// The calls that an approval's card shows, and what it says of those that do not fit.
import type { KnownBlock } from "@slack/types";
import { countBy } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import type { Approval, RunState } from "../../../engine/rules/state.js";
import type { JsonObject } from "../../../engine/workflow/types.js";
import { lines, number } from "../../layout.js";
import { riskBadges } from "../../status.js";
import { code, context, count, listOf, preformatted, section, visible } from "../../text.js";
import type { Excerpt } from "../../thread/excerpt.js";
import {
  differenceLine,
  groupLine,
  groupsOf,
  groupTerms,
  oddOnesOut,
  ownTerms,
  type PermitGroup,
  placeOf,
  sharedTerms,
} from "../../thread/permit-groups.js";
import { comment } from "../../thread/permit.js";
import { exactly } from "../../thread/values.js";

/** A list of up to this many is shown whole. */
const SHORT_LIST = 10;
const FIRST_FEW = 3;
const MOST_ODD_ONES = 3;

export function permitBlocks(
  state: RunState,
  approval: Approval,
  excerpt: Excerpt,
  max: number,
): KnownBlock[] {
  const { permits, outcome, subject, lapsedBy } = approval;
  if (approval.holder.of === "worker") return workerBlocks(approval, excerpt);
  const groups = groupsOf(permits);
  const blocks: KnownBlock[] = [];
  const past = outcome?.kind === "approved" && !lapsedBy ? "*Allowed to run*" : "*Was proposed*";
  const lead = outcome ? past : "*If approved, this may run*";
  const meant = Math.min(max, groups.length);
  let shown = 0;
  for (const group of groups.slice(0, meant)) {
    if (excerpt.isFull) break;
    const place = subject === "task" && placeOf(state, group);
    const line = excerpt.count(`${place ? `${place}: ` : ""}${groupLine(state, group)}`);
    blocks.push(
      section(lines(shown === 0 && lead, line)),
      ...termBlocks(group, excerpt, 1 / (meant - shown)),
    );
    shown++;
  }
  if (shown === groups.length) return blocks;
  excerpt.isCut = true;
  return [...blocks, section(restLines(groups.slice(shown)))];
}

/** A worker's action has no tool of the config, and so no risk that could be named. */
function workerBlocks({ permits, outcome }: Approval, excerpt: Excerpt): KnownBlock[] {
  return [
    ...permits.flatMap(({ args }) => argumentTexts(args).map((text) => excerpt.exact(text, 0.8))),
    ...(outcome ? [] : [context("If approved, the worker does this once, on its own machine.")]),
  ];
}

/** A command stands alone, as it would be typed: YAML's quotes and escapes would read as the shell's. */
function argumentTexts(args: JsonObject): string[] {
  const { command, ...rest } = args;
  if (typeof command === "string" && command.trim()) return [visible(command), ...argumentTexts(rest)];
  return Object.keys(args).length > 0 ? [exactly(args)] : [];
}

function termBlocks(group: PermitGroup, excerpt: Excerpt, share: number): KnownBlock[] {
  const { permits, differences } = group;
  if (permits.length === 1) return [excerpt.exact(groupTerms(group), share)];
  if (differences.size === 0)
    return [excerpt.exact(groupTerms(group), share), context(excerpt.count(differenceLine(group)))];

  const first = permits.length <= SHORT_LIST ? permits.length : FIRST_FEW;
  const odd = oddOnesOut(group, first).slice(0, MOST_ODD_ONES);
  const places = [...range(first), ...odd.sort((one, other) => one - other)];
  const left = permits.length - places.length;
  const note = left > 0 ? [context(excerpt.count(differenceLine(group)))] : [];
  const shared = excerpt.take(sharedTerms(group) ?? "", share / 2);
  // Each call has room of its own, so that a long one hides none of the others.
  const calls = places.map((place, at) =>
    lines(
      place >= first && comment(`Number ${number(place + 1)}, unlike those above:`),
      excerpt.take(ownTerms(group, permits[place]!), share / (places.length - at)),
    ),
  );
  excerpt.isCut ||= left > 0;
  return [preformatted(lines(shared, ...calls, left > 0 && comment(`…and ${number(left)} more`))), ...note];
}

/** Names each tool and its risk, the riskiest first. */
function restLines(groups: PermitGroup[]): string {
  const rest = groups.flatMap(({ permits }) => permits);
  const destructive = rest.filter(({ risk }) => risk === "destructive").length;
  const warning = destructive > 0 ? `, ${number(destructive)} of them destructive` : "";
  const tools = (["destructive", "write", "read"] as const).flatMap((risk) => {
    const ofRisk = rest.filter((permit) => permit.risk === risk);
    const { emoji, label } = riskBadges[risk];
    return Object.entries(countBy(ofRisk, ({ tool }) => tool)).map(
      ([tool, times]) => `${code(visible(tool), 60)} ×${number(times)} ${emoji} ${label}`,
    );
  });
  return `*…and ${count(rest.length, "more call")}${warning}.*\n${listOf(tools, 12)}`;
}
