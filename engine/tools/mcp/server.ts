import type { PriorDiscovery } from "@modelcontextprotocol/client";
import { configuredRisk } from "../../config.js";
import type { CallOrder, ToolOutcome } from "../../ports.js";
import type { ToolFacts, ToolLookup } from "../../rules/facts.js";
import { suggestion } from "../../workflow/suggest.js";
import { LateAnswers } from "../late.js";
import { BAD_NEWS_LIFE, offering, type ToolSource } from "../source.js";
import { Call } from "./call.js";
import { Connection } from "./connection.js";
import { causeOf, isSessionRefused, unreachable } from "./failures.js";
import { type Listing, listTools } from "./listing.js";
import type { RunSessions } from "./sessions.js";
import type { Site } from "./transports.js";

/** Not every server announces its changes. */
const LIST_LIFE = 5 * 60_000;

/** How long a run keeps a connection that it borrowed, in case it has more calls that ask. */
const LOAN_LIFE = 60_000;

/** Starting a program holds up this process, so the call that took the last one goes out first. */
const RESTOCK_DELAY = 50;

/** One MCP server: what it offers, and the connections to it. */
export class Server implements ToolSource {
  listing: Listing = { tools: new Map(), definitions: new Map() };
  /**
   * The connection that lists the tools. Where runs have no sessions of their own, all calls share it.
   * Otherwise it carries none, and on stdio becomes the next run's session, so that no run waits for a start.
   */
  common?: Connection;
  readonly late = new LateAnswers();
  private opening?: Promise<Connection>;
  private refreshing?: Promise<void>;
  private lastRefresh?: { at: number; failure?: string };
  private changes = 0;
  /** What the last connection found out, which saves the next from starting a copy to ask. */
  private protocol?: PriorDiscovery;
  private isSessionless = false;
  /** A run waits for the connection that is being made ready, so the next opens its own. */
  private isNextTaken = false;
  private readonly connections = new Set<Connection>();
  private readonly loans = new Map<string, { connection: Connection; expiry: NodeJS.Timeout }>();
  private isClosed = false;

  constructor(
    readonly site: Site,
    /** The accounts at one server have one limit between them. */
    readonly sessions: RunSessions,
  ) {
    if ("factory" in site.address) this.protocol = { kind: "legacy" };
  }

  get hasSessions(): boolean {
    return this.connections.size > (this.common?.isUsable ? 1 : 0);
  }

  get needsSessions(): boolean {
    const { address } = this.site;
    return !("factory" in address) && address.session !== "shared" && !this.isSessionless;
  }

  lookup(tool: string, run?: string): ToolLookup | undefined {
    const own = run === undefined ? undefined : this.sessions.of(run)?.listing?.tools.get(tool);
    if (own || !this.lastRefresh) return own;
    const age = Date.now() - this.lastRefresh.at;
    const facts = this.listing.tools.get(tool);
    if (facts && age > LIST_LIFE) void this.refresh();
    if (facts || age > BAD_NEWS_LIFE) return facts;
    const hint = suggestion(tool, this.names, "It offers none.");
    return {
      unavailable:
        this.lastRefresh.failure ?? `The MCP server "${this.site.name}" has no tool "${tool}". ${hint}`,
      configuredRisk: configuredRisk(this.site.address, tool),
    };
  }

  get names(): string[] {
    return [...this.listing.tools.keys()];
  }

  /** Never rejects. What was known stays known if the server cannot be asked. */
  refresh(): Promise<void> {
    return (this.refreshing ??= this.read()
      .then(() => undefined, causeOf)
      .then((failure) => {
        this.refreshing = undefined;
        this.lastRefresh = { at: Date.now(), failure };
        if (failure && !this.isClosed) this.site.logger.warn({ server: this.site.name }, failure);
      }));
  }

  async list(): Promise<Map<string, ToolFacts>> {
    await this.refresh();
    if (this.lastRefresh?.failure) throw new Error(this.lastRefresh.failure);
    return this.listing.tools;
  }

  async probe(): Promise<string> {
    const { size } = await this.list();
    const sessions = this.needsSessions
      ? "Each run gets a session of its own; if it keeps no state, set session: shared."
      : "All runs share one connection to it.";
    return `${offering(size)} ${sessions}`;
  }

  call(tool: string, order: CallOrder): Promise<ToolOutcome> {
    const session = this.sessions.of(order.run);
    return new Call(this, tool, order, session?.id === order.session ? session : undefined).run();
  }

  async connect(): Promise<Connection> {
    if (this.common?.isUsable) return this.common;
    return (this.opening ??= this.open()
      .then((connection) => {
        this.common = connection;
        connection.on("toolsChanged", () => {
          if (connection !== this.common) return;
          this.changes++;
          void this.refresh();
        });
        // A server that has restarted may offer other tools.
        void this.refresh();
        return connection;
      })
      .finally(() => (this.opening = undefined)));
  }

  /** A connection that has carried no call, for the caller to keep. */
  async takeUnused(): Promise<Connection> {
    // An HTTP session is quick to open, and one that has lain unused may have been forgotten.
    if ("url" in this.site.address) return this.open();
    if (this.refreshing && !this.isNextTaken) {
      this.isNextTaken = true;
      await this.refreshing;
      this.isNextTaken = false;
    }
    const { common } = this;
    // A list that is still to come could otherwise show all runs what the taker has done meanwhile.
    const isReady = common?.isUsable && !this.refreshing;
    if (isReady) this.common = undefined;
    const connection = isReady ? common : await this.open();
    if (!this.common?.isUsable) setTimeout(() => void this.refresh(), RESTOCK_DELAY).unref();
    return connection;
  }

  /** A connection for one call alone. No other run ever gets it, so not even a late question can go astray. */
  async borrow(run: string): Promise<Connection> {
    const loan = this.loans.get(run);
    this.loans.delete(run);
    clearTimeout(loan?.expiry);
    return loan?.connection.isUsable ? loan.connection : this.open();
  }

  giveBack(run: string, connection: Connection): void {
    if (connection.hasStray || this.loans.has(run)) return connection.retire();
    const expiry = setTimeout(() => {
      this.loans.delete(run);
      connection.retire();
    }, LOAN_LIFE).unref();
    this.loans.set(run, { connection, expiry });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.connections].map((connection) => connection.close()));
  }

  /** As the protocol advises, a url that takes no POST is tried as an SSE server's. */
  private async open(): Promise<Connection> {
    const { address } = this.site;
    const connection = new Connection(this.site);
    try {
      return await this.openAs(connection, "isSse" in address);
    } catch (error) {
      if (!connection.isTurnedAway) throw error;
      return this.openAs(new Connection(this.site), true).catch(() => Promise.reject(error));
    }
  }

  private async openAs(connection: Connection, isSse: boolean): Promise<Connection> {
    if (this.isClosed) throw new Error("Threadrun is shutting down.");
    const { address } = this.site;
    this.connections.add(connection);
    connection.once("close", () => this.connections.delete(connection));
    try {
      // An HTTP server is asked each time: that is cheap, and it may have been replaced meanwhile.
      await connection.open("url" in address ? undefined : this.protocol, isSse);
    } catch (error) {
      this.connections.delete(connection);
      if ("command" in address) this.protocol = undefined;
      throw error;
    }
    const discover = connection.client.getDiscoverResult();
    this.protocol =
      discover && !connection.holdsCallsOpen ? { kind: "modern", discover } : { kind: "legacy" };
    this.isSessionless = "url" in address && !connection.hasSession;
    return connection;
  }

  /** Asks once more if the session turns out to be forgotten, or if the list changes meanwhile. */
  private async read(mayRepeat = true): Promise<void> {
    const { name, address, redactor } = this.site;
    const connection = await this.connect();
    const { changes } = this;
    try {
      this.listing = await listTools(connection, this.site);
    } catch (error) {
      connection.retire();
      if (mayRepeat && isSessionRefused(error)) return this.read(false);
      throw new Error(redactor.text(unreachable(name, address, causeOf(error))));
    }
    if (mayRepeat && changes !== this.changes) await this.read(false);
  }
}
