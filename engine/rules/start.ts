import { isTemplate, renderText, type Scope } from "../workflow/expression.js";
import { checkInputs, describeErrors } from "../workflow/fields/fields.js";
import { namesOf, placedTasksOf, withAnyItem } from "../workflow/task-names.js";
import type { Task, Workflow } from "../workflow/types.js";
import { mayStart } from "./access.js";
import { advance } from "./advance.js";
import { accepted, type Refusal, refuse, type StartOrder } from "./commands.js";
import type { Decided } from "./decide.js";
import { Decision } from "./decision.js";
import { initialState } from "./evolve/run.js";
import type { Facts } from "./facts.js";
import { attach } from "./files.js";
import { MAIN } from "./lookup.js";
import { type Actor, personOf } from "./people.js";
import { isAuthorsFault, renderDuration, startScope } from "./scope.js";
import type { Origin, RunState } from "./state.js";
import { taskRuleOf } from "./tasks/kinds/index.js";
import { renderTitle } from "./tasks/parts.js";

const DEFAULT_TIMEOUT = 3600_000;

export function begin(
  id: string,
  { attachments = [], ...order }: StartOrder,
  actor: Actor,
  facts: Facts,
): (Decided & { state: RunState }) | Refusal {
  const origin = originOf(id, order, actor, facts);
  if ("ok" in origin) return origin;
  const decision = new Decision(initialState(id, origin, facts.now), facts);
  decision.emit({ type: "run_started", origin, hasNamedMarks: true });
  const from = origin.initiator;
  const { names, objections } = attach(decision, attachments, from);
  for (const text of objections) decision.emit({ type: "run_noticed", text });
  if (names.length)
    decision.emit({ type: "session_told", session: MAIN, input: { text: "", from, files: names } });
  advance(decision);
  return { state: decision.state, events: decision.events, wanted: decision.wanted, result: accepted };
}

function originOf(id: string, order: StartOrder, actor: Actor, facts: Facts): Origin | Refusal {
  const { workflow, test } = order;
  // Only the playground has that source, and anyone there may play a test file.
  const mayTest = actor.roles.includes("developer") || order.source === "playground";
  const all = [workflow, ...Object.values(order.innerWorkflows ?? {})];
  const barred = test ? !mayTest && workflow : all.find((one) => !mayStart(one, actor));
  if (barred) {
    const fix = test
      ? "Test runs are for those who hold the developer role."
      : "Ask an admin who may, or to be added to its initiators.";
    const inside = barred === workflow ? "" : `, which "${workflow.name}" runs`;
    return refuse("forbidden", `You may not start "${barred.name}"${inside}. ${fix}`);
  }
  const misplaced = all.map((one) => objectionToPlace(one, order)).find(Boolean);
  if (misplaced) return refuse("invalid", `"${workflow.name}" cannot start: ${misplaced}`);
  const scripted = new Set(Object.keys(test?.replies ?? {}).map(withAnyItem));
  const needsModel = placedTasksOf(order).some(
    ({ id, definition }) =>
      taskRuleOf(definition).doneBy === "model" && !namesOf(id, workflow).some((name) => scripted.has(name)),
  );
  if (needsModel && !facts.hasModel(order.environment.name)) {
    const fix =
      "Put a provider's key in .env, or add a model under models in threadrun.yml. " +
      "In the playground you can also Play a scripted run, under Workflows in Home.";
    return refuse("invalid", `"${workflow.name}" needs a model, and none is ready. ${fix}`);
  }
  const checked = checkInputs(workflow.inputs, order.inputs);
  if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);

  const known = { ...order, inputs: checked.values, initiator: personOf(actor) };
  const scope = startScope(id, known);
  try {
    const deadline = renderDuration(workflow.limits.deadline, scope);
    return {
      ...known,
      workflow: withTitles(workflow, scope),
      lock: workflow.lock === undefined || test ? undefined : renderText(workflow.lock, scope),
      timeout: renderDuration(workflow.limits.timeout, scope) ?? DEFAULT_TIMEOUT,
      deadline: deadline === undefined ? undefined : facts.now + deadline,
    };
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    return refuse("invalid", `"${workflow.name}" cannot start with these inputs: ${error.message}`);
  }
}

/** `check` refuses these too, but an inner workflow may have been published anew since the outer one was checked. */
function objectionToPlace({ name, environments, audience }: Workflow, order: StartOrder): string | undefined {
  if (environments && !environments.includes(order.environment.name))
    return `"${name}" does not run in the environment "${order.environment.name}".`;
  const isExposed = audience === "participants" && order.audience === "channel";
  return isExposed ? `"${name}" is private, and a channel could read this run.` : undefined;
}

/** The run card lists every title from the start, so they are worked out then, into the run's own copy. */
function withTitles(workflow: Workflow, scope: Scope): Workflow {
  const titled = <Kind extends Task>(task: Kind): Kind =>
    isTemplate(task.title) ? { ...task, title: renderTitle(task, scope) } : task;
  return { ...workflow, tasks: workflow.tasks.map(titled), finally: workflow.finally.map(titled) };
}
