// What a server says that it offers.
import type { Tool } from "@modelcontextprotocol/client";
import { configuredRisk, type Risk } from "../../config.js";
import type { ToolFacts } from "../../rules/facts.js";
import { unmark } from "../../workflow/json-text.js";
import type { JsonObject } from "../../workflow/types.js";
import { CONNECT_TIMEOUT, type Connection } from "./connection.js";
import type { Site } from "./transports.js";

export interface Listing {
  tools: Map<string, ToolFacts>;
  /** For the SDK, which mirrors some arguments into HTTP headers. */
  definitions: Map<string, Tool>;
}

function annotatedRisk({ annotations }: Tool): Risk {
  if (annotations?.readOnlyHint === true) return "read";
  return annotations?.destructiveHint === false ? "write" : "destructive";
}

export async function listTools({ client }: Connection, { address, redactor }: Site): Promise<Listing> {
  const options = { timeout: CONNECT_TIMEOUT, cacheMode: "bypass" } as const;
  const hasTools = client.getServerCapabilities()?.tools;
  const listed = hasTools ? (await client.listTools(undefined, options)).tools : [];
  const factsOf = (tool: Tool): ToolFacts => ({
    description: redactor.text(tool.description ?? ""),
    inputSchema: redactor.json(unmark(tool.inputSchema as JsonObject)),
    risk: configuredRisk(address, tool.name) ?? annotatedRisk(tool),
    isIdempotent: address.idempotent.includes(tool.name),
  });
  return {
    tools: new Map(listed.map((tool) => [tool.name, factsOf(tool)])),
    definitions: new Map(
      listed.map(({ name, inputSchema, execution }) => [name, { name, inputSchema, execution }]),
    ),
  };
}
