import type { RequestOf, RunState } from "../../engine/rules/state.js";
import { taskTitle } from "../tasks.js";
import { mention } from "../text.js";
import type { Excerpt } from "../thread/excerpt.js";
import type { CardOptions, RequestView, Wording } from "./view.js";

export const stall: RequestView<RequestOf<"stall">> = {
  direct: { to: () => ["initiator", "admins"], showsInputs: true, copies: "card" },
  shownAnswer: ({ text }) => ({ text }),
  wording,
  headline: (task) => `Stalled: ${task}`,
  fullTerms: ({ reason }) => [reason],
  buttons: ({ cause }) => (cause === "passes" ? {} : { resume: [{ style: "primary", label: "Try again" }] }),
};

function wording(
  { cause, reason, task: id = "" }: RequestOf<"stall">,
  excerpt: Excerpt,
  state: RunState,
  { isInThread }: CardOptions,
): Wording {
  const shared = { emoji: "🚧", closed: "Was stalled", body: excerpt.quote(reason, 0.8) };
  if (cause === "passes")
    return {
      ...shared,
      open: "Stalled",
      needsTask: true,
      hint: "Resume grants one more pass, which is reviewed again.",
    };
  if (cause !== "failure")
    return {
      ...shared,
      open: cause === "model" ? "Error: the agent is stalled" : "Stalled",
      needsTask: true,
      hint: "Once the cause is gone, a participant or an admin can press Try again. The task goes on from where it stopped.",
    };
  // In the thread, the card stands under a heading with its task's title.
  const task = !isInThread && state.tasks.get(id);
  return {
    ...shared,
    open: `Stalled: ${task ? taskTitle(task, 80).replaceAll("*", "∗") : "this task"} did not succeed`,
    hint: `${mention(state.initiator)} or an admin: choose.\n*Try again* repeats this task alone, and none before it. *Fail task* gives up.`,
  };
}
