import type { KnownBlock } from "@slack/types";
import { groupBy } from "es-toolkit/array";
import { sumBy } from "es-toolkit/math";
import { taskOf, tokensOf } from "../../engine/rules/lookup.js";
import type { RunState, Step, Usage } from "../../engine/rules/state.js";
import { allWorkIn } from "../../engine/rules/workers/work.js";
import { dotted, lines, number, type Row, table } from "../layout.js";
import { taskTitle } from "../tasks.js";
import { code, context, count, dollars, section } from "../text.js";

export function usageBlocks(state: RunState): KnownBlock[] {
  const blocks = [...(state.steps.size > 0 ? modelBlocks(state) : []), ...workerBlocks(state)];
  return blocks.length > 0 ? blocks : [section("This run has not used a model.")];
}

function workerBlocks(state: RunState): KnownBlock[] {
  const rows = allWorkIn(state).flatMap((work): Row[] => {
    const { tokens, cost } = work.facts ?? {};
    const used = lines(
      tokens && count(tokens.input, "input token"),
      tokens && count(tokens.output, "output token"),
      cost !== undefined && dollars(cost),
    );
    return used ? [[lines(taskTitle(taskOf(state, work)), code(work.claim?.worker ?? "")), used]] : [];
  });
  if (rows.length === 0) return [];
  return [
    ...table(rows, ["Worker", "As it reported"]),
    context("What a worker spends counts against no budget."),
  ];
}

function modelBlocks(state: RunState): KnownBlock[] {
  const { settled, estimated } = state.usage;
  const byTask = groupBy([...state.steps.values()], ({ task = "" }) => task);
  const rows = Object.entries(byTask).map(([id, steps]): Row => {
    const task = state.tasks.get(id);
    return [task ? taskTitle(task) : "Consultations", stepsInWords(steps)];
  });
  return [
    ...table([
      ["*Settled*\nReported by the provider", usageInWords(settled)],
      [
        "*Estimated*\nSteps that ended without a report",
        tokensOf(estimated) > 0 ? usageInWords(estimated) : "None",
      ],
    ]),
    context(
      "Retries count.",
      settled.cost + estimated.cost === 0 && "A model with no list price needs `price` in threadrun.yml.",
    ),
    ...table(rows, ["Task", "Settled and estimated"]),
  ];
}

function usageInWords({ inputTokens, outputTokens, cachedTokens, cost }: Usage): string {
  return lines(
    `${count(inputTokens, "input token")}${cachedTokens > 0 ? ` (${number(cachedTokens)} cached)` : ""}`,
    dotted(count(outputTokens, "output token"), dollars(cost)),
  );
}

function stepsInWords(steps: Step[]): string {
  const total = (of: keyof Usage): number => sumBy(steps, ({ usage }) => usage?.[of] ?? 0);
  return dotted(
    count(steps.length, "step"),
    count(total("inputTokens") + total("outputTokens"), "token"),
    dollars(total("cost")),
  );
}
