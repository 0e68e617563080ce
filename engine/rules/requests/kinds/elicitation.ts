// A question that an MCP server asks the initiator in the middle of a call.
import { redactionIn } from "../../../secrets.js";
import { checkValues, describeErrors, withoutDefaults } from "../../../workflow/fields/fields.js";
import type { JsonObject } from "../../../workflow/types.js";
import { refuse, type Result } from "../../commands.js";
import { resumeCallClocks, stopCallClocks } from "../../evolve/call.js";
import { known } from "../../lookup.js";
import type { Call, Outcome, QuestionAnswer, RequestOf, RunState } from "../../state.js";
import { type Answering, close, onlyThoseAsked, type RequestRule } from "../rule.js";

type Elicitation = RequestOf<"elicitation">;

export const elicitation: RequestRule<Elicitation> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: onlyThoseAsked,
  answers: () => ({
    values: accept,
    decline: (answering) => close(answering, "declined"),
    dismiss: (answering) => close(answering, "dismissed"),
  }),
  hint: ({ question }) =>
    `The tool takes its answer only from the buttons: ${"url" in question ? "Accept" : "Answer"}, Decline or Cancel.`,
  status: () => ["needs_input", "waiting_for_input"],
  describe: (state, { tool }) => `Waiting for ${state.initiator.name} to answer a question from ${tool}.`,
  evolve(state, request, event) {
    const call = known(state.calls, request.call);
    // The time that a person takes to answer is not the run's working time.
    if (event.type === "request_opened") {
      call.questions.push(request.id);
      call.request = undefined;
      stopCallClocks(state, call);
    } else if (call.status === "started") resumeCallClocks(state, call);
  },
};

function accept(answering: Answering<Elicitation, "values">): Result {
  const { question } = answering.request;
  const checked = checkValues(
    "schema" in question ? withoutDefaults(question.schema) : {},
    answering.answer.values,
  );
  if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
  const redaction = redactionIn(checked.values);
  if (redaction) return refuse("invalid", `The server was not given your answer: it would hold ${redaction}`);
  return close(answering, "answered", { values: checked.values });
}

/** The answers to the questions of a call's present attempt, by the server's key for each. */
export function answersFor(state: RunState, { questions }: Call): Record<string, QuestionAnswer> {
  const asked = questions.map((id) => known(state.requests, id) as Elicitation);
  return Object.fromEntries(
    asked.flatMap(({ key, outcome }) => (outcome ? [[key, answerForServer(outcome)]] : [])),
  );
}

export function answerForServer({ kind, values }: Outcome): QuestionAnswer {
  if (kind === "answered") return { action: "accept", content: values as JsonObject };
  return { action: kind === "declined" ? "decline" : "cancel" };
}
