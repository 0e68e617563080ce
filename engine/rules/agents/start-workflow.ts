// An agent proposes another workflow. It starts nothing: a person does that, from the form, in their own name.
import { checkValues, describeErrors, schemaOf } from "../../workflow/fields/fields.js";
import { stringifyJson } from "../../workflow/json-text.js";
import type { JsonObject } from "../../workflow/types.js";
import { asMeant } from "../calls/as-meant.js";
import { agentTaskOf } from "../lookup.js";
import type { Proposable, RunState, Session } from "../state.js";
import { respond, type Using } from "./uses.js";

export function proposableBy(state: RunState, { assignment }: Session): Proposable[] {
  const names = agentTaskOf(state, assignment)?.workflows?.map((name) => name.toLowerCase()) ?? [];
  return (state.proposable ?? []).filter(({ name }) => names.includes(name.toLowerCase()));
}

export const describeProposable = ({ name, description, inputs }: Proposable): string =>
  `- ${name}: ${description} Inputs: ${stringifyJson(inputs)}`;

export function proposeWorkflow(using: Using<"start_workflow">): string | void {
  const { decision, session, input } = using;
  const all = proposableBy(decision.state, session);
  const found = all.find(({ name }) => name.toLowerCase() === input.workflow.toLowerCase());
  if (!found) return `You can propose only: ${all.map(({ name }) => name).join(", ")}.`;
  const schema = schemaOf(found.inputs);
  const inputs = asMeant(schema, (input.inputs ?? {}) as JsonObject) as JsonObject;
  // What is missing is for the form to ask.
  const checked = checkValues({ ...schema, required: [] }, inputs);
  if (!checked.ok) return `The inputs do not fit ${found.name}: ${describeErrors(checked.errors)}`;
  const place = { session: session.id, task: session.assignment?.task };
  decision.emit({ type: "run_workflow_proposed", workflow: found.name, inputs, ...place });
  respond(
    using,
    `Nothing has started. The thread now offers the form of ${found.name}, for a person to check and start.`,
  );
}
