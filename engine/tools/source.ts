import type { CallOrder, ToolOutcome } from "../ports.js";
import type { ToolFacts, ToolLookup } from "../rules/facts.js";

/** How long "unreachable" or "no such tool" is believed before the server is asked again. */
export const BAD_NEWS_LIFE = 5000;

/** One server, of either kind: where tools come from. It knows its tools by their bare names. */
export interface ToolSource {
  /** As far as it has been asked. */
  readonly names: string[];
  /** Undefined while it has to be refreshed first. */
  lookup(tool: string, run?: string): ToolLookup | undefined;
  /** Never rejects. */
  refresh(): Promise<void>;
  /** Asks afresh. Rejects with cause and fix. */
  list(): Promise<Map<string, ToolFacts>>;
  /** Reaches the server without calling a tool, and says what it found. Rejects with cause and fix. */
  probe(): Promise<string>;
  /** Never rejects, and sends at most once. The outcome may hold secrets. */
  call(tool: string, order: CallOrder): Promise<ToolOutcome>;
  close(): Promise<void>;
}

export const offering = (tools: number): string => `It offers ${tools} tool${tools === 1 ? "" : "s"}.`;
