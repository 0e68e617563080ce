import type { Fault } from "../document.js";
import { type EventTrigger, isEventTrigger } from "../event-triggers.js";
import { holdsExpression, isTemplate } from "../expression.js";
import { checkValues, describeErrors, isRequired, schemaOf } from "../fields/fields.js";
import type { Path } from "../json.js";
import { unknown } from "./configured.js";
import type { Subject } from "./subject.js";

/** Their expressions are checked with all the others. */
export function* checkEventTriggers(subject: Subject): Generator<Fault> {
  for (const [index, trigger] of (subject.workflow.triggers ?? []).entries()) {
    if (!isEventTrigger(trigger)) continue;
    yield* checkParts(subject, trigger, ["triggers", index]);
    yield* checkInputs(subject, trigger, ["triggers", index, "inputs"]);
  }
}

function* checkParts(
  { workflow, config, environments }: Subject,
  trigger: EventTrigger,
  at: Path,
): Generator<Fault> {
  const { webhook, as, key, cancelIf, channel, environment } = trigger;
  const fault = (part: string, message: string): Fault => ({ path: [...at, part], message });
  if (webhook === undefined) {
    if (as === undefined)
      yield fault("message", 'A post gives no rights. Add "as", the user whose rights its runs have.');
  } else {
    const fix = "Add it under webhooks in threadrun.yml.";
    yield* unknown("webhook", webhook, Object.keys(config.webhooks), [...at, "webhook"], fix);
    if (as !== undefined)
      yield fault(
        "as",
        `A webhook's runs have the rights of webhooks.${webhook}.as in threadrun.yml. Remove this.`,
      );
    if (workflow.audience === "channel" && channel === undefined)
      yield fault(
        "webhook",
        "This workflow's audience is a channel, and its trigger names none. Add channel.",
      );
  }
  if (cancelIf !== undefined && key === undefined)
    yield fault("cancelIf", "cancelIf finds its run by a key, and this trigger has none. Add key.");
  if (key !== undefined && !isTemplate(key) && /\b(event|headers)[.[]/.test(key))
    yield fault("key", `Every event would have this same key. An expression is written \${{ ${key} }}.`);
  if (environment !== undefined) {
    const names = environments.map(({ name }) => name);
    yield* unknown("environment", environment, names, [...at, "environment"], "Remove it.");
  }
}

function* checkInputs({ workflow }: Subject, trigger: EventTrigger, path: Path): Generator<Fault> {
  const { inputs = {} } = trigger;
  const fields = Object.entries(workflow.inputs);
  for (const name of Object.keys(inputs))
    yield* unknown("input", name, Object.keys(workflow.inputs), [...path, name], "Declare it under inputs.");
  for (const [name, field] of fields) {
    const value = inputs[name];
    if (value === undefined) {
      // One that only cancels needs none.
      if (isRequired(field) && trigger.if !== "false")
        yield {
          path,
          message: `This trigger could never start a run: it lacks the input "${name}". Add it under inputs.`,
        };
    } else if (!holdsExpression(value)) {
      const checked = checkValues(schemaOf({ [name]: field }), { [name]: value });
      if (!checked.ok)
        yield {
          path: [...path, name],
          message: `This trigger could never start a run. ${describeErrors(checked.errors)}`,
        };
    }
  }
}
