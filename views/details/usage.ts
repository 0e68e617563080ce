import type { KnownBlock } from "@slack/types";
import { groupBy } from "es-toolkit/array";
import { sumBy } from "es-toolkit/math";
import { tokensOf } from "../../engine/rules/lookup.js";
import type { RunState, Step, Usage } from "../../engine/rules/state.js";
import { dotted, lines, number, type Row, table } from "../layout.js";
import { taskTitle } from "../tasks.js";
import { context, count, dollars, section } from "../text.js";

export function usageBlocks(state: RunState): KnownBlock[] {
  if (state.steps.size === 0) return [section("This run has not used a model.")];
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
