// Who must agree to a call, and the bounds that an agent's arguments must keep.
import { isDeepStrictEqual } from "node:util";
import { uniqBy } from "es-toolkit/array";
import { omit } from "es-toolkit/object";
import { redactionIn } from "../../secrets.js";
import { readableCondition } from "../../workflow/cel-words.js";
import { holds, type Scope } from "../../workflow/expression.js";
import { checkArguments } from "../../workflow/fields/fields.js";
import { stringifyJson } from "../../workflow/json-text.js";
import type { ApprovalTask, Binding, Json, JsonObject } from "../../workflow/types.js";
import { splitReason } from "../agents/reasons.js";
import type { ToolFacts } from "../facts.js";
import { agentTaskOf, ownersOf, taskNamed, taskOf, wasSent } from "../lookup.js";
import type { Gatekeeper } from "../requests/policy.js";
import { lookUpAhead, renderObject, scopeOf } from "../scope.js";
import type { BoundValue, Call, Grant, Permit, RunState, TaskState } from "../state.js";
import { asMeant } from "./as-meant.js";
import { maxCallsOf } from "./bindings.js";
import { valueOf, withValues } from "./bound-values.js";
import { composedAddressIn } from "./sources.js";
import { isMocked } from "./tool-facts.js";

/** A draft must be no way around review. */
export const needsReviewer = (state: RunState, tool: string, facts: ToolFacts): boolean =>
  state.test !== undefined && facts.risk !== "read" && !isMocked(state, tool);

const policyOf = ({ id, definition }: TaskState): Gatekeeper => ({
  ...(definition as ApprovalTask).policy,
  task: id,
});

const policyBehind = (state: RunState, grant: Grant | undefined): Gatekeeper | undefined =>
  grant && policyOf(taskOf(state, grant.approval));

/** The id of the approval task that a binding relies on, if it names one. */
export const approvalNamedBy = ({ group }: TaskState, { approval: gate }: Binding): string | undefined =>
  gate?.kind === "task" ? taskNamed(group, gate.task)?.id : undefined;

export function grantFor(task: TaskState, binding: Binding): Grant | undefined {
  const named = approvalNamedBy(task, binding);
  return task.grants.findLast(
    ({ approval, permit }) =>
      approval.task === named && permit.tool === binding.tool && isDeepStrictEqual(permit.pin, binding.pin),
  );
}

/** The approvals before a task whose cards left it out, because of an output that has changed since. */
export const approvalsThatMissed = ({ approvalsBefore, grants }: TaskState): TaskState[] =>
  approvalsBefore.filter(({ id }) => !grants.some(({ approval }) => approval.task === id));

/**
 * Who must agree to a `call` task's write that a card before it has not shown: one that a review has it
 * repeat, or one that an `if`, a list or an inner workflow had left out at the time.
 */
export function gatekeeperOfUnseen(
  state: RunState,
  task: TaskState,
  { risk, isIdempotent }: ToolFacts,
): Gatekeeper | undefined {
  if (risk === "read" || task.isFinally) return undefined;
  const [missed] = approvalsThatMissed(task);
  if (missed) return policyOf(missed);
  if (task.grants.some(({ isSpent }) => !isSpent)) return undefined;
  const owners = ownersOf(task.group);
  const promised = policyBehind(state, owners.find(({ grants }) => grants.length)?.grants.at(-1));
  const isRepeated = !isIdempotent && [task, ...owners].some(({ pass, attempted }) => pass > 1 && attempted);
  return isRepeated ? (policyBehind(state, task.grants.at(-1)) ?? promised ?? "initiator") : promised;
}

/** For a rule that emits before it asks: throws now for the lookups that asking would lack. */
export function lookUpForGatekeeper(
  state: RunState,
  task: TaskState,
  gatekeeper: Gatekeeper | undefined,
): void {
  if (typeof gatekeeper === "object")
    lookUpAhead(state, taskOf(state, { task: gatekeeper.task ?? task.id }), gatekeeper);
}

/** Who agrees to what an agent asks for, where no binding says. */
export const usualGatekeeper = (state: RunState, { id }: TaskState): Gatekeeper =>
  agentTaskOf(state, { task: id })?.approval ?? "initiator";

/** Who must agree to an agent's call; undefined when nobody need be asked. */
export function gatekeeperOf(
  state: RunState,
  task: TaskState,
  binding: Binding,
  facts: ToolFacts,
): Gatekeeper | undefined {
  const gate = binding.approval;
  if (needsReviewer(state, binding.tool, facts)) return "reviewer";
  if (gate?.kind === "policy") return gate.policy;
  const grant = grantFor(task, binding);
  if (grant) return grant.isSpent ? policyBehind(state, grant) : undefined;
  if (gate?.kind === "none" || facts.risk === "read") return undefined;
  const named = state.tasks.get(approvalNamedBy(task, binding) ?? "");
  // Its card left this task out, because of an output that has changed since.
  return named?.status === "completed" ? policyOf(named) : usualGatekeeper(state, task);
}

export const chosenArguments = ({ pin = {} }: Binding, args: JsonObject): JsonObject =>
  omit(args, Object.keys(pin));

/** A read needs nobody's leave, yet can carry data out in an address. The binding may say that it is free to. */
export function addressToConfirm(
  state: RunState,
  binding: Binding,
  { risk }: ToolFacts,
  args: JsonObject,
): string | undefined {
  const isFree = risk !== "read" || binding.allow !== undefined || binding.approval?.kind === "none";
  return isFree ? undefined : composedAddressIn(state, chosenArguments(binding, args))?.text;
}

/**
 * What each approval's card showed of this binding, unless its calls are put to a person anyway.
 * Where a review has since changed what a pin or a bound reads, the values that were shown hold.
 */
function shownOf(task: TaskState, binding: Binding): Permit[] {
  const { tool, pin, allow, approval: gate } = binding;
  const grants = task.grants.filter(
    ({ approval, permit }) =>
      (gate?.kind !== "task" || approval.task === approvalNamedBy(task, binding)) &&
      permit.tool === tool &&
      permit.bounds?.allow === allow &&
      isDeepStrictEqual(permit.pin, pin),
  );
  return uniqBy(grants.toReversed(), ({ approval }) => approval.task)
    .filter(({ permit, isSpent }) => !(gate?.kind === "task" ? isSpent : permit.asksAgain))
    .map(({ permit }) => permit);
}

export const pinnedBy = (state: RunState, task: TaskState, binding: Binding): JsonObject => ({
  ...renderObject(binding.pin ?? {}, scopeOf(state, task)),
  ...shownOf(task, binding)[0]?.args,
});

/** The agent knows only today's values, and would otherwise not see why its call is out of bounds. */
function describeOutdated(scope: Scope, values: BoundValue[]): string {
  return values
    .filter(({ path, value }) => !isDeepStrictEqual(value, valueOf(scope, path)))
    .map(
      ({ path, value }) =>
        ` As it was approved, ${path.join(".")} is ${value === undefined ? "not set" : stringifyJson(value)}.`,
    )
    .join("");
}

function objectionOfBounds(
  state: RunState,
  task: TaskState,
  binding: Binding,
  args: JsonObject,
): string | undefined {
  const { allow } = binding;
  const shown = shownOf(task, binding);
  if (shown.some((permit) => !isDeepStrictEqual({ ...args, ...permit.args }, args)))
    return "The call was not sent: its approvals were given for different arguments.";
  if (allow === undefined) return undefined;
  const approved = shown.length ? shown.map(({ bounds }) => bounds?.values ?? []) : [[]];
  const missed = approved.find(
    (values) => !holds(allow, { ...withValues(scopeOf(state, task), values), args }),
  );
  return (
    missed &&
    `The arguments are out of bounds. Only calls where ${readableCondition(allow)} are allowed.${describeOutdated(scopeOf(state, task), missed)}`
  );
}

export const argumentsFor = (
  state: RunState,
  task: TaskState,
  binding: Binding,
  { inputSchema }: ToolFacts,
  input: Json,
): JsonObject => ({
  ...(asMeant(inputSchema, splitReason(input).args) as JsonObject),
  ...pinnedBy(state, task, binding),
});

/** A redacted value is not what its source held, so nothing may be sent with it, or put to a person. */
export function redactedArgument(args: JsonObject): string | undefined {
  const redaction = redactionIn(args);
  return redaction && `its arguments hold ${redaction}`;
}

/** Why these arguments are out of bounds, in words that tell the model what is allowed. `planned` calls come first. */
export function objectionTo(
  state: RunState,
  task: TaskState,
  binding: Binding,
  facts: ToolFacts,
  args: JsonObject,
  planned = 0,
): string | undefined {
  const redacted = redactedArgument(args);
  if (redacted) return `The call cannot be sent: ${redacted}`;
  const misfit = checkArguments(facts.inputSchema, args);
  if (misfit) return `The arguments do not fit the tool's schema: ${misfit}`;
  const outOfBounds = objectionOfBounds(state, task, binding, args);
  if (outOfBounds) return outOfBounds;
  const maxCalls = maxCallsOf(binding);
  if (maxCalls === undefined) return undefined;
  const counts = (call: Call): boolean =>
    call.tool === binding.tool && (wasSent(call) || call.finishedAt === undefined);
  const made = task.calls.filter(counts).length;
  return made + planned < maxCalls
    ? undefined
    : `This task may call the tool ${maxCalls} time(s), and that is used up.`;
}
