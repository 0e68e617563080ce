import { omitBy } from "es-toolkit/object";
import type { Risk } from "../../config.js";
import { isObject } from "../../workflow/json.js";
import { splitTool } from "../../workflow/tool-names.js";
import type { Fields, JsonObject } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import type { ToolFacts, ToolLookup } from "../facts.js";
import { awaitsSignIn, isOutdated, refusalOf } from "../requests/kinds/sign-in.js";
import type { RunState } from "../state.js";

export const isMocked = (state: RunState, tool: string): boolean => Boolean(state.test?.mocks[tool]?.length);

export const isKnown = (lookup: ToolLookup | undefined): lookup is ToolFacts =>
  lookup !== undefined && "risk" in lookup;

/** A mocked tool needs no server: without one, it takes any arguments and has the config's risk, else the highest. */
export function withMocks(
  state: RunState,
  tool: string,
  lookup: ToolLookup | undefined,
): ToolLookup | undefined {
  if (!lookup || isKnown(lookup) || !isMocked(state, tool)) return lookup;
  const risk = lookup.configuredRisk ?? "destructive";
  return { description: "", inputSchema: { type: "object" }, risk, isIdempotent: false, as: lookup.as };
}

/** Undefined while the work has to wait: for the server's list, or for a sign-in to it. */
export function lookUp(decision: Decision, tool: string): ToolLookup | undefined {
  const { state } = decision;
  if (state.signIns.size && !isMocked(state, tool) && awaitsSignIn(decision, splitTool(tool).server))
    return undefined;
  const lookup = withMocks(state, tool, decision.tool(tool));
  if (!lookup || isKnown(lookup) || !lookup.signIn) return lookup;
  const { signIn } = lookup;
  const refusal = refusalOf(state, signIn);
  if (refusal) return { ...lookup, unavailable: refusal };
  if (isOutdated(state, signIn)) {
    decision.want({ kind: "tool", name: tool });
    decision.holdFor("server");
  } else decision.signIns.set(signIn.server, signIn);
  return undefined;
}

export function propertiesOf({ properties }: JsonObject): Fields {
  const entries = Object.entries(isObject(properties) ? properties : {});
  return Object.fromEntries(entries.map(([name, schema]) => [name, isObject(schema) ? schema : {}]));
}

/** The schemas of those of `names` that the tool takes, or that the call gives it. */
export function editableFields(lookup: ToolLookup, args: JsonObject, names: string[]): Fields | undefined {
  const properties = isKnown(lookup) ? propertiesOf(lookup.inputSchema) : {};
  const fields = names
    .filter((name) => Object.hasOwn(properties, name) || Object.hasOwn(args, name))
    // To a tool, a file is a path to type, and no upload.
    .map((name) => [
      name,
      {
        ...omitBy(properties[name] ?? {}, (value, key) => key === "format" && value === "file"),
        ...(!Object.hasOwn(args, name) && { optional: true }),
      },
    ]);
  return fields.length ? (Object.fromEntries(fields) as Fields) : undefined;
}

export const riskOf = (lookup: ToolLookup): Risk => (isKnown(lookup) ? lookup.risk : "destructive");
