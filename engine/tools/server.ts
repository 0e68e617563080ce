import type { Tool } from "@modelcontextprotocol/client";
import type { Risk } from "../config.js";
import type { ToolFacts, ToolLookup } from "../rules/facts.js";
import { suggestion } from "../workflow/suggest.js";
import type { JsonObject } from "../workflow/types.js";
import { CONNECT_TIMEOUT, Connection, type Site } from "./connection.js";
import { causeOf, isSessionRefused, unreachable } from "./failures.js";

/** How long "unreachable" or "no such tool" is believed before the server is asked again. */
const BAD_NEWS_LIFE = 5000;

/** Not every server announces its changes. */
const LIST_LIFE = 5 * 60_000;

const SPARE_LIFE = 60_000;

function riskOf({ annotations }: Tool): Risk {
  if (annotations?.readOnlyHint === true) return "read";
  return annotations?.destructiveHint === false ? "write" : "destructive";
}

/** One MCP server: what it offers, and the connections to it. */
export class Server {
  tools = new Map<string, ToolFacts>();
  /** For the SDK, which mirrors some arguments into HTTP headers. */
  definitions = new Map<string, Tool>();
  /** The connection that all calls share, except those that hold one open to ask. */
  shared?: Connection;
  private opening?: Promise<Connection>;
  private listing?: Promise<void>;
  private lastListing?: { at: number; failure?: string };
  private changes = 0;
  private readonly connections = new Set<Connection>();
  private readonly spares = new Map<string, { connection: Connection; expiry: NodeJS.Timeout }>();
  private isClosed = false;

  constructor(readonly site: Site) {}

  lookup(tool: string): ToolLookup | undefined {
    if (!this.lastListing) return undefined;
    const age = Date.now() - this.lastListing.at;
    const facts = this.tools.get(tool);
    if (facts && age > LIST_LIFE) void this.refresh();
    if (facts || age > BAD_NEWS_LIFE) return facts;
    const hint = suggestion(tool, [...this.tools.keys()], "It offers none.");
    return {
      unavailable:
        this.lastListing.failure ?? `The MCP server "${this.site.name}" has no tool "${tool}". ${hint}`,
      configuredRisk: this.configuredRisk(tool),
    };
  }

  private configuredRisk(tool: string): Risk | undefined {
    const { risk } = this.site.address;
    return Object.hasOwn(risk, tool) ? risk[tool] : undefined;
  }

  /** Never rejects. What was known stays known if the server cannot be asked. */
  refresh(): Promise<void> {
    return (this.listing ??= this.read()
      .then(() => undefined, causeOf)
      .then((failure) => {
        this.listing = undefined;
        this.lastListing = { at: Date.now(), failure };
        if (failure && !this.isClosed) this.site.log.warn({ server: this.site.name }, failure);
      }));
  }

  async list(): Promise<Map<string, ToolFacts>> {
    await this.refresh();
    if (this.lastListing?.failure) throw new Error(this.lastListing.failure);
    return this.tools;
  }

  async share(): Promise<Connection> {
    if (this.shared?.isUsable) return this.shared;
    return (this.opening ??= this.open("factory" in this.site.address)
      .then((connection) => {
        this.shared = connection;
        // A server that has restarted may offer other tools.
        void this.refresh();
        return connection;
      })
      .finally(() => (this.opening = undefined)));
  }

  /** A connection for one call alone. No other run ever gets it, so not even a late question can go astray. */
  async borrow(run: string): Promise<Connection> {
    const spare = this.spares.get(run);
    this.spares.delete(run);
    clearTimeout(spare?.expiry);
    return spare?.connection.isUsable ? spare.connection : this.open(true);
  }

  giveBack(run: string, connection: Connection): void {
    if (connection.hasStray || this.spares.has(run)) return connection.retire();
    const expiry = setTimeout(() => {
      this.spares.delete(run);
      connection.retire();
    }, SPARE_LIFE).unref();
    this.spares.set(run, { connection, expiry });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.connections].map((connection) => connection.close()));
  }

  private async open(isKnownLegacy: boolean): Promise<Connection> {
    if (this.isClosed) throw new Error("Threadrun is shutting down.");
    const connection: Connection = new Connection(this.site, {
      onClose: () => this.connections.delete(connection),
      onToolsChanged: () => {
        this.changes++;
        void this.refresh();
      },
    });
    this.connections.add(connection);
    await connection.open(isKnownLegacy).catch((error: unknown) => {
      this.connections.delete(connection);
      throw error;
    });
    return connection;
  }

  /** Asks once more if the session turns out to be forgotten, or if the list changes meanwhile. */
  private async read(mayRepeat = true): Promise<void> {
    const { name, address, redactor } = this.site;
    const connection = await this.share();
    const { changes } = this;
    try {
      const options = { timeout: CONNECT_TIMEOUT, cacheMode: "bypass" } as const;
      const hasTools = connection.client.getServerCapabilities()?.tools;
      this.learn(hasTools ? (await connection.client.listTools(undefined, options)).tools : []);
    } catch (error) {
      connection.retire();
      if (mayRepeat && isSessionRefused(error)) return this.read(false);
      throw new Error(redactor.text(unreachable(name, address, causeOf(error))));
    }
    if (mayRepeat && changes !== this.changes) await this.read(false);
  }

  private learn(listed: Tool[]): void {
    const { address, redactor } = this.site;
    const factsOf = (tool: Tool): ToolFacts => ({
      description: redactor.text(tool.description ?? tool.title ?? ""),
      inputSchema: redactor.json(tool.inputSchema as JsonObject),
      risk: this.configuredRisk(tool.name) ?? riskOf(tool),
      isIdempotent: address.idempotent.includes(tool.name),
    });
    this.tools = new Map(listed.map((tool) => [tool.name, factsOf(tool)]));
    this.definitions = new Map(listed.map(({ name, inputSchema }) => [name, { name, inputSchema }]));
  }
}
