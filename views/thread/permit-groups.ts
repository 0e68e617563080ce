// An approval's permits as people read them: what one task does for all the items of a list stands together.
import { groupBy } from "es-toolkit/array";
import { memoize } from "es-toolkit/function";
import { omitBy, pickBy } from "es-toolkit/object";
import { anyItemOf } from "../../engine/queries/items.js";
import type { Permit, RunState } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { lines, number } from "../layout.js";
import { taskTitle, taskViewOf } from "../tasks.js";
import { code, count, inline, listOf, visible } from "../text.js";
import { signInLines } from "../sign-in.js";
import { comment, originLines, permitLine, permitTerms } from "./permit.js";

/** Up to this many values of an argument are each counted on the card. */
const FEW_VALUES = 4;

/** One value of an argument: how many calls have it, and which is the first. */
interface Variant {
  text: string;
  times: number;
  first: number;
}

/** Permits that differ in nothing but values. */
export interface PermitGroup {
  permits: [Permit, ...Permit[]];
  /** Of its first, among all the approval's permits. */
  index: number;
  /** By the name of each argument that is not the same in all; the most common value first. */
  differences: Map<string, Variant[]>;
}

export const groupsOf = memoize(
  (all: Permit[]): PermitGroup[] => {
    const keyOf = (
      { task, title: _, args: __, unknown: ___, bounds, ...terms }: Permit,
      at: number,
    ): string =>
      terms.within && task !== anyItemOf(task)
        ? stringifyJson([anyItemOf(task), terms, bounds?.allow, bounds?.maxCalls])
        : `permit ${at}`;
    const keyed = all.map((permit, index) => ({ permit, index, key: keyOf(permit, index) }));
    return Object.values(groupBy(keyed, ({ key }) => key)).map((members) => {
      const permits = members.map(({ permit }) => permit) as PermitGroup["permits"];
      return { permits, index: members[0]?.index ?? 0, differences: differencesAmong(permits) };
    });
  },
  // A card is drawn again for each vote and each copy, and may have 10,000 permits.
  { cache: new WeakMap() as never },
);

function valuesIn({ args, unknown = {}, bounds }: Permit): Map<string, Json | undefined> {
  const bound = bounds?.values?.map(({ path, value }) => [path.join("."), value] as const) ?? [];
  return new Map([...bound, ...Object.entries(unknown), ...Object.entries(args)]);
}

function differencesAmong(permits: Permit[]): PermitGroup["differences"] {
  const values = permits.length > 1 ? permits.map(valuesIn) : [];
  const differences: PermitGroup["differences"] = new Map();
  for (const name of new Set(values.flatMap((some) => [...some.keys()]))) {
    const variants = new Map<string, Variant>();
    for (const [index, some] of values.entries()) {
      const text = some.get(name) === undefined ? "not set" : stringifyJson(some.get(name));
      const variant = variants.get(text) ?? { text, times: 0, first: index };
      variant.times++;
      variants.set(text, variant);
    }
    // A value that one item knows and another does not is a difference, even if the two are spelt alike.
    const areKnownAlike = new Set(permits.map(({ args }) => Object.hasOwn(args, name))).size === 1;
    const sorted = [...variants.values()].sort((one, other) => other.times - one.times);
    if (variants.size > 1 || !areKnownAlike) differences.set(name, sorted);
  }
  return differences;
}

/** In mrkdwn: the task that makes the calls. One that is yet to be made goes by the list or workflow that will. */
export function placeOf(state: RunState, { permits }: PermitGroup): string {
  const [{ task, within, title = "" }] = permits;
  const owner = state.tasks.get(within ?? task);
  if (!owner || !within) return owner ? taskTitle(owner, 60) : "";
  // The title of an item's task ends with the item, or is made from it.
  const stem = title.replace(/ \(.*/, "");
  const isShared = permits.every((permit) => permit.title?.startsWith(`${stem} (`));
  const name = permits.length === 1 ? title : isShared ? stem : task.slice(task.lastIndexOf(".") + 1);
  const about = taskViewOf(owner).about?.(owner.definition);
  return `${taskTitle(owner, 60)}${about ? ` (${about})` : ""} › ${inline(name, 80)}`;
}

/** In mrkdwn: how many calls, and of what. */
export function groupLine(state: RunState, { permits }: PermitGroup): string {
  const [first] = permits;
  const amount = first.bounds
    ? `for each of ${count(permits.length, "item")}`
    : count(permits.length, "call");
  return lines(
    permits.length > 1 && `*${amount}*`,
    permitLine(state, first),
    signInLines(state, first),
    originLines(first),
  );
}

/** In mrkdwn: each argument that differs, so that an odd one out is not lost among those that the card leaves out. */
export function differenceLine({ permits, differences }: PermitGroup): string {
  const counted = (variant: Variant): string =>
    `${code(visible(variant.text), 40)} ×${number(variant.times)}`;
  const all = [...differences].map(([name, variants]) => {
    const [usual] = variants;
    const repeats = usual && usual.times > 1 ? `, most often ${counted(usual)}` : "";
    const values =
      variants.length <= FEW_VALUES
        ? variants.map(counted).join(", ")
        : `${number(variants.length)} different values${repeats}`;
    return `• ${code(visible(name), 40)}: ${values}`;
  });
  if (all.length === 0) return `All ${number(permits.length)} are the same.`;
  return `What differs between them:\n${listOf(all, 8, "\n")}`;
}

/** The places of the first calls that have a value which the first `shown` calls give no sign of. */
export function oddOnesOut({ permits, differences }: PermitGroup, shown: number): number[] {
  const rare = [...differences.values()]
    .filter((variants) => variants.length <= FEW_VALUES || variants[0]!.times > permits.length / 2)
    .flat()
    .sort((one, other) => one.times - other.times);
  return [...new Set(rare.map(({ first }) => first).filter((first) => first >= shown))];
}

/** What all its calls have in common, in full. An agent's bounds are read with its values, so they stay with the item. */
export function sharedTerms({ permits, differences }: PermitGroup): string | undefined {
  const [first] = permits;
  if (differences.size === 0) return permitTerms(first);
  if (first.bounds) return undefined;
  const same = (values: JsonObject = {}): JsonObject =>
    omitBy(values, (_value, name) => differences.has(String(name))) as JsonObject;
  const shared = { ...first, args: same(first.args), unknown: same(first.unknown) };
  const hasValues = Object.keys({ ...shared.args, ...shared.unknown }).length > 0;
  const terms = permitTerms(shared, "");
  if (!hasValues) return terms;
  return `${comment("In every call:")}\n${terms}\n${comment("And in each:")}`;
}

/** The rest of one call, as an entry of a YAML list. */
export function ownTerms({ differences }: PermitGroup, permit: Permit): string {
  const own = (values: JsonObject = {}): JsonObject =>
    pickBy(values, (_value, name) => differences.has(String(name))) as JsonObject;
  const { task, tool, risk, args, unknown, bounds } = permit;
  const terms = permitTerms(bounds ? permit : { task, tool, risk, args: own(args), unknown: own(unknown) });
  return `- ${terms.replaceAll("\n", "\n  ")}`;
}

/** Every call of the group, in full. */
export function groupTerms(group: PermitGroup): string {
  const own = group.differences.size > 0 ? group.permits.map((permit) => ownTerms(group, permit)) : [];
  return [sharedTerms(group), ...own].filter(Boolean).join("\n");
}
