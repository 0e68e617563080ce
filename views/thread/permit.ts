import { groupBy } from "es-toolkit/array";
import { isMocked } from "../../engine/rules/calls/tool-facts.js";
import type { BoundValue, Permit, RunState } from "../../engine/rules/state.js";
import { conditionInWords, readableCondition } from "../../engine/workflow/cel-words.js";
import { conditionText } from "../conditions.js";
import { lines } from "../layout.js";
import { riskBadges } from "../status.js";
import { code, codes, count, inline, spaced, visible } from "../text.js";
import { asText, exactly } from "./values.js";

const MOST_SOURCES = 5;

/** One line of mrkdwn: the tool, its risk, and how often it may be called. */
export function permitLine(state: RunState, permit: Permit): string {
  const { tool, risk, bounds, retries, asksAgain, each, until, verifiedWith, mayBeTriedAgain } = permit;
  const uses =
    bounds?.maxCalls === undefined ? "any number of calls" : `at most ${count(bounds.maxCalls, "call")}`;
  return spaced(
    code(visible(tool)),
    `${riskBadges[risk].emoji}\u00a0risk: ${riskBadges[risk].label}`,
    state.test && (isMocked(state, tool) ? "🎭 mocked" : "⚠️ real, with no mock"),
    each !== undefined && "*for each item of a list that is not known yet*",
    bounds && uses,
    until && `repeated until ${conditionText(until, 120)}`,
    !!retries && `up to ${count(retries, "retry", "retries")} on an error`,
    mayBeTriedAgain && "the initiator or an admin may try it again after an error",
    verifiedWith && `checked with ${code(visible(verifiedWith), 80)} if no answer comes`,
    asksAgain && "asks again before it runs",
  );
}

/** In mrkdwn: what the agent took from outside the run's people and workflow, or made up. */
export function originLines({ sources = {}, composedAddress }: Permit): string {
  const bySource = groupBy(Object.entries(sources), ([, source]) => source);
  return lines(
    composedAddress &&
      `⚠️ The agent composed ${code(visible(composedAddress), 200)} itself, and nobody has named its host. Whatever is in the address goes to that host.`,
    ...Object.entries(bySource)
      .slice(0, MOST_SOURCES)
      .map(([source, found]) => {
        const names = codes(
          found.map(([name]) => visible(name)),
          5,
          40,
        );
        return `⚠️ ${names} came from ${inline(visible(source), 120)}, not from a person or the workflow.`;
      }),
    Object.keys(bySource).length > MOST_SOURCES && "⚠️ Other arguments came from outside too.",
  );
}

export const comment = (text: string): string => visible(text).replace(/^/gm, "# ");

export const boundValuesText = (values: BoundValue[]): string =>
  values
    .map(({ path, value }) =>
      value === undefined ? `${visible(path.join("."))} is not set` : exactly({ [path.join(".")]: value }),
    )
    .join("\n");

/** What is enforced stays on the card beside its words, since it is what gets approved. */
function boundText(allow: string): string {
  const words = conditionInWords(allow);
  return words ? `${words}\n  (${allow})` : allow;
}

/** The arguments and bounds in full. A value cannot pass for one of the remarks: YAML would quote or indent it. */
export function permitTerms(
  { args, unknown = {}, bounds, condition, each }: Permit,
  whenNone = comment("No arguments"),
): string {
  const hasArguments = Object.keys(args).length > 0;
  const terms = [
    each !== undefined && comment(`For each item of: ${asText(each)}`),
    condition && comment(`Only if: ${readableCondition(condition)}`),
    hasArguments && exactly(args),
    Object.keys(unknown).length > 0 &&
      `${comment("Not known yet; worked out when the call is made:")}\n${exactly(unknown)}`,
    bounds &&
      comment(
        `The agent chooses ${hasArguments ? "any other" : "the"} arguments${bounds.allow ? ", so long as:" : "."}`,
      ),
    bounds?.allow && comment(`  ${boundText(bounds.allow)}`),
    bounds?.values && comment(`Where:\n${boundValuesText(bounds.values).replace(/^/gm, "  ")}`),
  ];
  return terms.filter(Boolean).join("\n") || whenNone;
}
