// A template that people read, in which a person goes by their name.
import { LookupsNeeded, personLookup } from "../workflow/cel-lookups.js";
import {
  piecesOfTemplate,
  render,
  renderText,
  type Scope,
  tasksUsedBy,
  wholeExpression,
} from "../workflow/expression.js";
import { valuesWithFormat } from "../workflow/fields/fields.js";
import { isObject, valueAt } from "../workflow/json.js";
import type { Fields, JsonObject, Template } from "../workflow/types.js";
import { taskNamed } from "./lookup.js";
import { scopeOf } from "./scope.js";
import type { RunState, TaskState } from "./state.js";

/** Each name is a call to Slack, so a longer list stays as it is. */
const MOST_NAMED = 50;

export const peopleAmong = (fields: Fields, values: JsonObject): Set<unknown> =>
  new Set(valuesWithFormat(fields, values, "user"));

/** The values of `format: user` fields among the inputs, and in the forms that the template reads. */
function peopleKnownTo({ group }: TaskState, template: Template): Set<unknown> {
  const answered = tasksUsedBy(template).flatMap((name) => {
    const { definition, output } = taskNamed(group, name) ?? {};
    return definition?.kind === "form" && isObject(output) ? [...peopleAmong(definition.fields, output)] : [];
  });
  return new Set([...peopleAmong(group.workflow.inputs, group.inputs), ...answered]);
}

function namesOf({ lookUp }: Scope, ids: string[]): string {
  const lookups = ids.map(personLookup);
  const found = lookups.map((lookup) => lookUp?.(lookup));
  const needed = lookups.filter((_, at) => !found[at]);
  if (needed.length > 0) throw new LookupsNeeded(needed);
  return ids.map((id, at) => (valueAt(found[at], ["value", "name"]) as string | undefined) ?? id).join(", ");
}

/** In code or an address it is the id that is meant. */
const wantsId = (before: string): boolean =>
  (before.match(/`+/g) ?? []).length % 2 === 1 || /:\/\/\S*$/.test(before);

export const renderProse = (template: Template, state: RunState, task: TaskState): string =>
  renderNaming(template, scopeOf(state, task), peopleKnownTo(task, template));

export function renderNaming(template: Template, scope: Scope, people: Set<unknown>): string {
  if (people.size === 0) return renderText(template, scope);
  const pieces = piecesOfTemplate(template);
  const texts = pieces.map((piece, at) => {
    const expression = wholeExpression(piece);
    const isAskedById = expression?.functions.includes("person") || expression?.references[0]?.[0] === "run";
    const ids = expression && !isAskedById ? [render(piece, scope)].flat() : [];
    const arePeople = ids.length > 0 && ids.length <= MOST_NAMED && ids.every((id) => people.has(id));
    const isNamed = arePeople && !wantsId(pieces.slice(0, at).join(""));
    return isNamed ? namesOf(scope, ids as string[]) : renderText(piece, scope);
  });
  return texts.join("");
}
