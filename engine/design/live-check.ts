// What only the running MCP servers can say about a workflow.
import type { Config, Risk } from "../config.js";
import type { ToolFacts } from "../rules/facts.js";
import { NotSignedIn } from "../tools/accounts.js";
import { FreeText } from "../workflow/checks/free-text.js";
import { checkReads } from "../workflow/checks/reads.js";
import { signInWarnings } from "../workflow/checks/sign-ins.js";
import { Subject } from "../workflow/checks/subject.js";
import type { Fault } from "../workflow/document.js";
import { holdsExpression } from "../workflow/expression.js";
import { argumentErrors } from "../workflow/fields/fields.js";
import { isObject } from "../workflow/json.js";
import type { ToolUse } from "../workflow/kinds/format.js";
import type { Workflows } from "../workflow/kinds/workflow.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import { isWildcard, splitTool } from "../workflow/tool-names.js";
import type { Workflow } from "../workflow/types.js";

/** A server's tools by their bare names, or why they cannot be listed. */
export type Catalogue = (environment: string, server: string) => Promise<Map<string, ToolFacts> | Error>;

export interface LiveFault extends Fault {
  /** The workflow may be right: its server did not answer. */
  isUnchecked?: boolean;
  /** Nor is anything wrong with the server: it lists its tools only to someone who is signed in. */
  lacksSignIn?: boolean;
}

export interface ToolLister {
  list(environment: string, server: string): Promise<Map<string, ToolFacts>>;
}

/** Asks each server once. */
export function catalogueOf(tools: ToolLister): Catalogue {
  const asked = new Map<string, ReturnType<Catalogue>>();
  return (environment, server) => {
    const key = `${environment}/${server}`;
    const listing =
      asked.get(key) ?? tools.list(environment, server).catch((error: unknown) => error as Error);
    asked.set(key, listing);
    return listing;
  };
}

export async function liveFaults(
  workflow: Workflow,
  config: Config,
  catalogue: Catalogue,
  others: Workflows,
): Promise<LiveFault[]> {
  const subject = new Subject(workflow, config, others);
  const uses = subject.ownTasks.flatMap((task) => subject.toolsOf(task));
  const silent = new Set<Error>();
  const found = subject.environments.flatMap(({ name }) =>
    uses.map(async (use): Promise<LiveFault[]> => {
      const listing = await catalogue(name, splitTool(use.tool).server);
      if (listing instanceof Error && silent.has(listing)) return [];
      if (listing instanceof Error) silent.add(listing);
      const where = config.environments.length > 1 ? `In ${name}: ` : "";
      return faultsOf(use, listing).map((fault) => ({ ...fault, message: where + fault.message }));
    }),
  );
  const riskOf = await statedRisks(subject, catalogue);
  return [...(await Promise.all(found)).flat(), ...checkReads(subject, riskOf)];
}

/** As offline, but with the risk that each server states. */
export async function liveWarnings(
  workflow: Workflow,
  config: Config,
  catalogue: Catalogue,
  others: Workflows,
): Promise<Fault[]> {
  const subject = new Subject(workflow, config, others);
  return [
    ...new FreeText(subject, await statedRisks(subject, catalogue)).warnings(),
    ...signInWarnings(subject),
  ];
}

async function statedRisks(
  subject: Subject,
  catalogue: Catalogue,
): Promise<(tool: string) => Risk | "unknown"> {
  const risks = new Map<string, Risk>();
  const uses = subject.graph.tasks.flatMap((task) => subject.toolsOf(task));
  for (const tool of new Set(uses.map((use) => use.tool))) {
    const { server, name } = splitTool(tool);
    const listings = await Promise.all(subject.environments.map((each) => catalogue(each.name, server)));
    const stated = listings.map((listing) =>
      listing instanceof Error ? undefined : listing.get(name)?.risk,
    );
    if (stated.every(Boolean)) risks.set(tool, stated.find((risk) => risk !== "read") ?? "read");
  }
  return (tool) => risks.get(tool) ?? subject.riskOf(tool);
}

function faultsOf({ tool, path, key, args }: ToolUse, listing: Map<string, ToolFacts> | Error): LiveFault[] {
  const { server, name } = splitTool(tool);
  if (listing instanceof Error) {
    return [
      {
        path: [...path, "tool"],
        message: `The tools of ${server} were not checked. ${listing.message}`,
        isUnchecked: true,
        lacksSignIn: listing instanceof NotSignedIn,
      },
    ];
  }
  if (isWildcard(tool) && listing.size > 0) return [];
  const schema = listing.get(name)?.inputSchema;
  if (!schema) {
    const fix = suggestion(name, listing.keys(), "It lists no tools at all.");
    return [{ path: [...path, "tool"], message: `The server ${server} has no tool ${quoted(name)}. ${fix}` }];
  }
  // An argument that holds an expression has no value yet. Many servers ignore unknown ones, which hides a slip.
  const isComputed = (argument: string): boolean => holdsExpression(args[argument]);
  const isListed =
    isObject(schema.properties) &&
    !["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"].some(
      (keyword) => schema[keyword],
    );
  const errors = argumentErrors(isListed ? { ...schema, additionalProperties: false } : schema, args) ?? {};
  return Object.entries(errors)
    .filter(([argument, error]) => {
      if (!Object.hasOwn(args, argument))
        return key === "with" && (argument !== "" || !Object.keys(args).some(isComputed));
      return !isComputed(argument) || error.startsWith("is not expected");
    })
    .map(([argument, error]) => ({
      path: [...path, key, argument],
      message: `${tool}: ${`${argument} ${error}`.trim().replace(/(?<![.?])$/, ".")}`,
    }));
}
