import { schemaOfAnswer } from "../../engine/rules/requests/kinds/form.js";
import type { RequestOf } from "../../engine/rules/state.js";
import { workflowForm } from "../forms/controls.js";
import { valuesDialog } from "../modals/answers.js";
import { shownOnCard, termOf } from "../thread/shown.js";
import { waitingForAnswer } from "../thread/values.js";
import type { RequestView } from "./view.js";

export const form: RequestView<RequestOf<"form">> = {
  // The others who were asked may have lost access since, so their copies do not show the answer.
  direct: { to: () => ["asked"], showsInputs: true, copies: "outcome" },
  shownAnswer: ({ text, values }, { schema }) => ({ text, values, schema }),
  wording: (request, excerpt, state, { isCompact }) => ({
    emoji: "📝",
    open: "Answer needed",
    closed: "An answer was asked for",
    needsTask: true,
    body: [
      ...excerpt.prose(request.prompt, request.shown ? 0.4 : 0.8),
      ...shownOnCard(request.shown, excerpt, isCompact),
    ],
    hint: waitingForAnswer(state, request),
  }),
  headline: (task) => `Answer needed: ${task}`,
  fullTerms: ({ prompt, shown = [] }) => [prompt, ...shown.map(termOf)],
  dialog: (request) => ({
    ...valuesDialog(
      "Submit",
      request.prompt,
      request.holder.of === "use" ? request.schema : workflowForm(request.schema),
    ),
    bounds: schemaOfAnswer(request),
  }),
  namesPeopleIn: "needs_input",
};
