import { isTemplate, renderText, type Scope } from "../workflow/expression.js";
import { checkInputs, describeErrors } from "../workflow/fields/fields.js";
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

const DEFAULT_TIMEOUT = 3600_000;
/** Whole characters, as a provider refuses half of one. */
const TITLE = /^.{1,200}/u;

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
  if (test ? !mayTest : !mayStart(workflow, actor)) {
    const fix = test
      ? "Test runs are for those who hold the developer role."
      : "Ask an admin who may, or to be added to its initiators.";
    return refuse("forbidden", `You may not start "${workflow.name}". ${fix}`);
  }
  const needsModel = workflow.tasks.some(
    (task) => taskRuleOf(task).doneBy === "model" && !test?.replies?.[task.id],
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

/** The run card lists every title from the start, so they are worked out then, into the run's own copy. */
function withTitles(workflow: Workflow, scope: Scope): Workflow {
  function titled<Kind extends Task>(task: Kind): Kind {
    if (!isTemplate(task.title)) return task;
    const line = renderText(task.title, scope).replace(/\s+/g, " ").trim();
    return { ...task, title: TITLE.exec(line)?.[0] ?? task.id };
  }
  return { ...workflow, tasks: workflow.tasks.map(titled), finally: workflow.finally.map(titled) };
}
