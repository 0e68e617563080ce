// What a workflow's triggers make of one event. No I/O, so `threadrun test` uses it too.
import { type Config, environmentsFor } from "../config.js";
import type { Origin } from "../rules/state.js";
import type { LookUp } from "../workflow/cel-lookups.js";
import { ExpressionError } from "../workflow/cel.js";
import { type EventTrigger, eventTriggersOf, inputsFilledBy, userOf } from "../workflow/event-triggers.js";
import { holds, render, type Scope } from "../workflow/expression.js";
import { stringifyJson } from "../workflow/json-text.js";
import type { Json, JsonObject, Workflow } from "../workflow/types.js";

/** A webhook, or an app that posted in a channel. */
export type Sender = { webhook: string } | { channel: string; bot: string };

export interface Payload {
  event: Json;
  headers: Record<string, string>;
}

export interface Match {
  workflow: string;
  environment: string;
  /** Whose rights a run has. */
  user: string;
  channel?: string;
  key?: string;
  /** The `cancelIf` that the event meets. */
  cancels?: string;
  /** What the event does if its key has no run. */
  otherwise: { inputs: JsonObject; filled: string[] } | { refusal: string } | { dropped: string };
}

const MAX_KEY = 2000;
const MAX_CONTEXT = 20_000;
const MAX_LATER_EVENT = 4000;

const lookUp: LookUp = () => ({
  problem: "a trigger looks nothing up. Give an email to an input with format: user instead",
});

export function listensTo({ webhook, message }: EventTrigger, sender: Sender): boolean {
  if ("webhook" in sender) return webhook === sender.webhook;
  return message?.channel === sender.channel && message.from.includes(sender.bot);
}

const nameOf = (sender: Sender): string =>
  "webhook" in sender ? `the webhook ${sender.webhook}` : `the app ${sender.bot}`;

function textOf({ event }: Payload, most: number): string {
  const text = stringifyJson(event);
  if (text.length <= most) return text;
  return `${text.slice(0, most)}\n[${text.length - most} more characters of this event were cut.]`;
}

/** What a run keeps of the event that starts it. */
export const originOf = (
  sender: Sender,
  payload: Payload,
  key: string | undefined,
  filled: string[],
): Pick<Origin, "source" | "context" | "trigger"> => ({
  source: "event",
  context: `An event from ${nameOf(sender)}:\n${textOf(payload, MAX_CONTEXT)}`,
  trigger: { from: nameOf(sender), key, filled },
});

/** What a run is told of a later event with its key. */
export const noticeOf = (sender: Sender, payload: Payload, { cancels }: Match) =>
  ({ type: "event", from: nameOf(sender), text: textOf(payload, MAX_LATER_EVENT), cancels }) as const;

/** One for each key. Where several triggers give the same key, the first that cancels or starts counts. */
export function matchesOf(config: Config, workflow: Workflow, sender: Sender, payload: Payload): Match[] {
  const isIdle = ({ cancels, otherwise }: Match): boolean => !cancels && "dropped" in otherwise;
  const byKey = new Map<string, Match>();
  for (const trigger of eventTriggersOf(workflow).filter((one) => listensTo(one, sender))) {
    const match = matchOf(config, workflow, trigger, payload);
    const id = stringifyJson([match.environment, match.key]);
    const earlier = byKey.get(id);
    if (!earlier || (isIdle(earlier) && !isIdle(match))) byKey.set(id, match);
  }
  return [...byKey.values()];
}

/** Any error becomes a reason. It would come again at every try, and hold up all later events. */
function attempt<Value>(work: () => Value): { value?: Value; fault?: string } {
  try {
    return { value: work() };
  } catch (error) {
    return { fault: (error as Error).message };
  }
}

function keyOf(template: string, scope: Scope): string {
  const value = render(template, scope);
  const key = typeof value === "string" ? value : stringifyJson(value);
  if (value === null || !key.trim() || key.length > MAX_KEY)
    throw new ExpressionError(template, `gives no key of 1 to ${MAX_KEY} characters. Use another field.`);
  return key;
}

function matchOf(config: Config, workflow: Workflow, trigger: EventTrigger, payload: Payload): Match {
  const { if: condition, cancelIf, key: template, inputs = {} } = trigger;
  const environment = environmentsFor(config, workflow).find(
    ({ name }) => name === (trigger.environment ?? name),
  );
  const scope = {
    inputs: {},
    run: {},
    tasks: {},
    vars: environment?.vars ?? {},
    variables: { ...payload },
    lookUp,
  };
  const key = attempt(() => template && keyOf(template, scope));
  const cancels = attempt(() => cancelIf !== undefined && holds(cancelIf, scope));
  const starts = attempt(() => condition === undefined || holds(condition, scope));

  function otherwise(): Match["otherwise"] {
    if (cancels.value)
      return { dropped: key.fault ?? "It meets cancelIf, and its key has no unfinished run." };
    if (!starts.value)
      return { dropped: starts.fault ?? cancels.fault ?? "It does not meet the trigger's if." };
    const { value, fault = key.fault } = attempt(() => render(inputs, scope) as JsonObject);
    return fault === undefined
      ? { inputs: value ?? {}, filled: inputsFilledBy(trigger) }
      : { refusal: fault };
  }

  return {
    workflow: workflow.name,
    environment: environment?.name ?? trigger.environment ?? "",
    user: userOf(trigger, config.webhooks),
    channel: trigger.channel ?? trigger.message?.channel,
    key: key.value,
    cancels: cancels.value ? cancelIf : undefined,
    otherwise: otherwise(),
  };
}
