// What the model is offered at a step.
import type { Offer } from "../../ports.js";
import { schemaOf } from "../../workflow/fields/fields.js";
import { offeredName } from "../../workflow/tool-names.js";
import type { Binding, JsonObject, SubAgent } from "../../workflow/types.js";
import { bindingsOf, maxCallsOf } from "../calls/bindings.js";
import { gatekeeperOf } from "../calls/gates.js";
import { isKnown, propertiesOf, withMocks } from "../calls/tool-facts.js";
import type { Facts, ToolFacts } from "../facts.js";
import { agentTaskOf, taskOf, workflowOf } from "../lookup.js";
import type { RunState, Session } from "../state.js";
import { reviewIn } from "../tasks/send-back.js";
import { type Builtin, builtins, schemaOfBuiltin } from "./builtins.js";
import { withReason } from "./reasons.js";
import { describeProposable, proposableBy } from "./start-workflow.js";

export const subAgentOf = (state: RunState, { assignment }: Session): SubAgent | undefined =>
  assignment?.agent === undefined
    ? undefined
    : taskOf(state, assignment).group.workflow.agents[assignment.agent];

export function builtinsOf(state: RunState, session: Session): Builtin[] {
  const when = (applies: unknown, ...names: Builtin[]): Builtin[] => (applies ? names : []);
  const { assignment } = session;
  const reading: Builtin[] = [
    "list_tasks",
    "list_files",
    "read_file",
    "read_history",
    ...when(workflowOf(state, session).knowledge.length, "search_knowledge", "read_knowledge"),
  ];
  const task = agentTaskOf(state, assignment);
  if (!task) return [...when(assignment, "give_verdict"), ...reading];
  const agent = subAgentOf(state, session);
  return [
    ...when(!task.interactive || assignment?.isFinishing || session.kind === "delegate", "finish_task"),
    ...(["ask", "request_approval", "sleep", "write_file", "note"] as const),
    ...reading,
    ...when(proposableBy(state, session).length, "start_workflow"),
    ...when(agent?.transfers.length, "transfer"),
    ...when(agent?.delegates.length, "delegate"),
  ];
}

function builtinOffer(state: RunState, session: Session, name: Builtin): Offer {
  const offer = { name, description: builtins[name].description, inputSchema: schemaOfBuiltin(name) };
  const task = agentTaskOf(state, session.assignment);
  const { output: _any, ...properties } = propertiesOf(offer.inputSchema);
  const having = (changed: JsonObject): Offer => ({
    ...offer,
    inputSchema: { ...offer.inputSchema, properties: { ...properties, ...changed } },
  });
  const oneOf = (choices: string[] = []): JsonObject => ({ type: "string", enum: choices });

  if (name === "start_workflow") {
    const all = proposableBy(state, session);
    const description = [offer.description, ...all.map(describeProposable)].join("\n");
    return { ...having({ workflow: oneOf(all.map((one) => one.name)) }), description };
  }
  if (name === "transfer") return having({ agent: oneOf(subAgentOf(state, session)?.transfers) });
  if (name === "delegate") return having({ agent: oneOf(subAgentOf(state, session)?.delegates) });
  if (name === "give_verdict" && !reviewIn(taskOf(state, session.assignment))?.changes)
    return having({ verdict: oneOf(["approve", "reject"]) });
  if (name !== "finish_task" || !task) return offer;
  const fields = session.kind === "delegate" ? undefined : task.output;
  return having({
    outcome: oneOf(["completed", "failed", ...(task.optional ? ["skipped"] : [])]),
    ...(fields && { output: schemaOf(fields) }),
  });
}

function toolOffer(binding: Binding, { description, inputSchema }: ToolFacts): Offer {
  const maxCalls = maxCallsOf(binding);
  const bounds = [
    binding.allow && `Allowed only where ${binding.allow}.`,
    maxCalls && `At most ${maxCalls} call(s).`,
  ];
  const offer = {
    name: offeredName(binding.tool),
    description: [description, ...bounds].filter(Boolean).join(" "),
    inputSchema,
  };
  if (!binding.pin) return offer;
  const isOpen = (name: unknown): boolean => !Object.hasOwn(binding.pin ?? {}, String(name));
  const properties = Object.fromEntries(
    Object.entries(propertiesOf(inputSchema)).filter(([name]) => isOpen(name)),
  );
  const required = Array.isArray(inputSchema.required) ? inputSchema.required.filter(isOpen) : [];
  return { ...offer, inputSchema: { ...inputSchema, properties, required } };
}

export function offersOf(state: RunState, session: Session, facts: Facts): Offer[] {
  const tools = bindingsOf({ state, facts }, session.assignment).flatMap((binding) => {
    const lookup = withMocks(
      state,
      binding.tool,
      facts.tool(state.environment.name, binding.tool, state.initiator.id),
    );
    if (!isKnown(lookup)) return [];
    const offer = toolOffer(binding, lookup);
    const isGated =
      session.assignment && gatekeeperOf(state, taskOf(state, session.assignment), binding, lookup);
    return isGated ? { ...offer, inputSchema: withReason(offer.inputSchema) } : offer;
  });
  return [...tools, ...builtinsOf(state, session).map((name) => builtinOffer(state, session, name))];
}
