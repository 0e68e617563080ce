import { isDesignSession } from "../../engine/design/workflow.js";
import type { RunState } from "../../engine/rules/state.js";
import { inline } from "../text.js";

export const versionOf = (state: RunState): string =>
  state.version === null || isDesignSession(state) ? "" : ` v${state.version}`;

export const runTitle = (state: RunState): string =>
  `*${inline(state.workflow.name, 100)}*${versionOf(state)}`;

export function marksOf({ test, schedule, link }: RunState): string[] {
  return [
    test && "🧪 Test",
    test && Object.keys(test.mocks).length > 0 && "🎭 Mocked",
    test?.replies && "📜 Scripted",
    schedule && (schedule.isLate ? "⏰ Scheduled, late" : "⏰ Scheduled"),
    link && (link.kind === "retry" ? "🔁 Another try" : "↪️ Follow-up"),
  ].filter((mark) => typeof mark === "string");
}
