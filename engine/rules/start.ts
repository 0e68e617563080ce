import { keyOf, type LookUp } from "../workflow/cel-lookups.js";
import { isTemplate, renderText, type Scope } from "../workflow/expression.js";
import { checkInputs, describeErrors } from "../workflow/fields/fields.js";
import { namesOf, placedTasksOf, withAnyItem } from "../workflow/task-names.js";
import type { JsonObject, Task, Workflow } from "../workflow/types.js";
import { mayStart } from "./access.js";
import { advance } from "./advance.js";
import { NO_WORDS, talkBefore } from "./agents/chat.js";
import { accepted, type Attachment, type Refusal, refuse, type StartOrder } from "./commands.js";
import type { Decided } from "./decide.js";
import { Decision } from "./decision.js";
import { initialState } from "./evolve/run.js";
import type { Facts } from "./facts.js";
import { attach, withUploads } from "./files.js";
import { MAIN } from "./lookup.js";
import { lookUpIn, withIds } from "./lookups.js";
import { type Actor, personOf } from "./people.js";
import { peopleAmong } from "./prose.js";
import { isAuthorsFault, renderDuration, startScope } from "./scope.js";
import type { Origin, RunState } from "./state.js";
import { taskRuleOf } from "./tasks/kinds/index.js";
import { renderTitle } from "./tasks/parts.js";

const DEFAULT_TIMEOUT = 3600_000;

/** Throws `LookupsNeeded` for people who are not in `lookedUp`. */
export function begin(
  id: string,
  { attachments: uploads = [], lookedUp = [], ahead, mention, ...order }: StartOrder,
  actor: Actor,
  facts: Facts,
): (Decided & { state: RunState }) | Refusal {
  const lookups = new Map(lookedUp.map(({ lookup, found }) => [keyOf(lookup), found]));
  const lookUp: LookUp = (lookup) =>
    lookup.kind === "person"
      ? lookUpIn({ lookups, files: new Map() })(lookup)
      : { problem: "a title, a lock or a limit is worked out before the run has its files or its link" };
  const given = objectionToStart(order, actor, facts) ?? inputsOf(order, uploads, facts, lookUp);
  if ("ok" in given) return given;
  const { inputs, attachments } = given;
  const origin = originOf(id, { ...order, inputs, initiator: personOf(actor) }, facts, lookUp);
  if ("ok" in origin) return origin;
  const decision = new Decision(initialState(id, origin, facts.now), facts);
  decision.emit({ type: "run_started", origin, hasNamedMarks: true });
  for (const { lookup, found } of lookedUp) decision.emit({ type: "run_looked_up", lookup, found });
  if (ahead) decision.emit({ type: "lock_queued", ahead });
  const from = origin.initiator;
  const { names, objections } = attach(decision, attachments, from);
  for (const text of objections) decision.emit({ type: "run_noticed", text });
  const words = mention && {
    text: mention.text.trim() || NO_WORDS,
    quoted: mention.quoted,
    ts: mention.ts,
    earlier: talkBefore(decision.state, mention.talk),
  };
  if (words || names.length)
    decision.emit({ type: "session_told", session: MAIN, input: { text: "", from, files: names, ...words } });
  if (words) decision.emit({ type: "run_asked", by: from });
  advance(decision);
  return { state: decision.state, events: decision.events, wanted: decision.wanted, result: accepted };
}

export function objectionToStart(order: StartOrder, actor: Actor, facts: Facts): Refusal | undefined {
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
  return undefined;
}

function inputsOf(
  { workflow: { inputs: fields }, inputs }: StartOrder,
  uploads: Attachment[],
  facts: Facts,
  lookUp: LookUp,
): { inputs: JsonObject; attachments: Attachment[] } | Refusal {
  const typed = withIds(fields, checkInputs(fields, inputs), lookUp);
  if (!typed.ok) return refuse("invalid", describeErrors(typed.errors), typed.errors);
  const checked = withUploads({ state: { files: new Map() }, facts }, fields, typed.values, uploads);
  if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
  return { inputs: checked.values, attachments: checked.attachments };
}

function originOf(
  id: string,
  known: StartOrder & Pick<Origin, "initiator">,
  facts: Facts,
  lookUp: LookUp,
): Origin | Refusal {
  const { workflow, test } = known;
  const scope = { ...startScope(id, known), lookUp };
  try {
    const deadline = renderDuration(workflow.limits.deadline, scope);
    return {
      ...known,
      workflow: withTitles(workflow, scope, peopleAmong(workflow.inputs, known.inputs)),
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
function withTitles(workflow: Workflow, scope: Scope, people: Set<unknown>): Workflow {
  const titled = <Kind extends Task>(task: Kind): Kind =>
    isTemplate(task.title) ? { ...task, title: renderTitle(task, scope, people) } : task;
  return { ...workflow, tasks: workflow.tasks.map(titled), finally: workflow.finally.map(titled) };
}
