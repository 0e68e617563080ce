import type { RequestOf } from "../../engine/rules/state.js";
import { code } from "../text.js";
import { peopleIn } from "../thread/values.js";
import type { RequestView } from "./view.js";

export const signal: RequestView<RequestOf<"signal">> = {
  direct: { to: () => [], showsInputs: false, copies: "outcome" },
  shownAnswer: ({ text }) => ({ text }),
  wording({ name, key, who }) {
    const awaited = `the signal ${code(name)}${key ? ` with key ${code(key)}` : ""}`;
    const hint = `It must come from ${peopleIn(who)}.`;
    return { emoji: "📡", open: `Waiting for ${awaited}`, closed: `Waited for ${awaited}`, hint };
  },
  headline: (task) => `Waiting: ${task}`,
  fullTerms: () => [],
  outcomes: { answered: "✅ *Received*" },
};
