// A server that wants a sign-in is a source of tools for each account: no connection, list or token is shared.
import { configuredRisk } from "../config.js";
import type { CallOrder, SessionOrder, ToolOutcome } from "../ports.js";
import type { ToolFacts, ToolLookup } from "../rules/facts.js";
import type { SessionOutcome } from "../rules/state.js";
import type { Secret } from "../secrets.js";
import type { Connections } from "../sign-in/connections.js";
import { Credential, type Obstacle } from "../sign-in/credential.js";
import { cannotSignIn, discover, issuerOf, objectionToRegistering } from "../sign-in/provider.js";
import { needsPeople, ownerIn, type Realm } from "../sign-in/realm.js";
import { ClientTokens, type Tokens } from "../sign-in/tokens.js";
import { openSession } from "./mcp/open-session.js";
import { Server } from "./mcp/server.js";
import { BAD_NEWS_LIFE, type ToolSource } from "./source.js";

/** After this, an account that has no work under way gives up its connection. */
const IDLE_LIFE = 30 * 60_000;

/** A server's tools cannot be listed, only because nobody is signed in. */
export class NotSignedIn extends Error {}

/** For a command, which has no sign-ins at hand. */
const nobody = (): Promise<never> => Promise.reject(new NotSignedIn("a command has nobody's sign-in"));
const noTokens: Tokens = { get: nobody, widen: nobody, refusalOf: () => new NotSignedIn() };

export class Account implements ToolSource {
  private last?: { at: number; obstacle: Obstacle };
  private refreshing?: Promise<void>;
  private usedAt = Date.now();
  private underWay = 0;

  constructor(
    readonly credential: Credential,
    readonly inner: ToolSource,
  ) {}

  get names(): string[] {
    return this.inner.names;
  }

  get isIdle(): boolean {
    const hasSessions = this.inner instanceof Server && this.inner.hasSessions;
    return this.underWay === 0 && !hasSessions && Date.now() - this.usedAt > IDLE_LIFE;
  }

  lookup(tool: string, run?: string): ToolLookup | undefined {
    this.usedAt = Date.now();
    const { as } = this.credential.realm.auth;
    const found = this.inner.lookup(tool, run);
    if ((found && "risk" in found) || !this.last) return found && { ...found, as };
    const { at, obstacle } = this.last;
    const risk = this.inner instanceof Server ? configuredRisk(this.inner.site.address, tool) : undefined;
    const lookup = { unavailable: obstacle.text, signIn: obstacle.signIn, configuredRisk: risk, as };
    return Date.now() - at > BAD_NEWS_LIFE ? undefined : lookup;
  }

  refresh(): Promise<void> {
    return (this.refreshing ??= this.watching(() => this.inner.refresh()).then(({ obstacle }) => {
      this.last = obstacle && { at: Date.now(), obstacle };
      this.refreshing = undefined;
    }));
  }

  async list(): Promise<Map<string, ToolFacts>> {
    const { realm } = this.credential;
    if (realm.section === "httpServers") return this.inner.list();
    const { value, obstacle } = await this.watching(() => this.inner.list().catch((error: Error) => error));
    if (value instanceof Map) return value;
    if (!obstacle) throw value ?? new Error();
    if (!needsPeople(realm)) throw new Error(obstacle.text);
    throw new NotSignedIn(`"${realm.server}" lists its tools only to someone who has connected it in Slack.`);
  }

  async probe(): Promise<string> {
    const { realm } = this.credential;
    if (!needsPeople(realm)) {
      const { value, obstacle } = await this.watching(() =>
        this.inner.probe().catch((error: Error) => error),
      );
      if (typeof value !== "string") throw obstacle ? new Error(obstacle.text) : (value ?? new Error());
      return `Threadrun signs in by itself, with client credentials. ${value}`;
    }
    try {
      const flow = await discover(realm);
      const objection = objectionToRegistering(realm, flow);
      if (objection) throw new Error(objection);
      const who =
        realm.auth.as === "person" ? "Each person signs in" : "An admin signs in once, for all runs,";
      const client = realm.auth.clientId
        ? `as the client ${realm.auth.clientId}`
        : "as a client that registers itself";
      return `${who} at ${issuerOf(flow)}${flow.scope ? ` for "${flow.scope}"` : ""}, with Threadrun ${client}.`;
    } catch (error) {
      throw new Error(cannotSignIn(realm, error));
    }
  }

  async call(tool: string, order: CallOrder): Promise<ToolOutcome> {
    const { value, obstacle } = await this.watching(() => this.inner.call(tool, order));
    return value && (value.kind !== "unsent" || !obstacle)
      ? value
      : { kind: "unsent", text: "", ...obstacle };
  }

  async openSession(server: Server, order: SessionOrder): Promise<SessionOutcome> {
    const { value, obstacle } = await this.watching(() => openSession(server, order));
    return value && (value.kind !== "failed" || !obstacle)
      ? value
      : { kind: "failed", text: "", ...obstacle };
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  private async watching<Value>(work: () => Promise<Value>): Promise<{ value?: Value; obstacle?: Obstacle }> {
    this.underWay++;
    try {
      return await this.credential.watching(work);
    } finally {
      this.underWay--;
      this.usedAt = Date.now();
    }
  }
}

/** All the accounts that this process uses at one server. */
export class Accounts {
  private readonly byOwner = new Map<string, Account>();

  constructor(
    private readonly realm: Realm,
    private readonly parts: { connections?: Connections; secrets: Secret[] },
    private readonly sourceWith: (credential: Credential) => ToolSource,
  ) {}

  /** The one that this person's runs use. */
  of(user = ""): Account {
    const { realm, parts, byOwner } = this;
    const known = byOwner.get(ownerIn(realm, user));
    if (known) return known;
    for (const [owner, account] of byOwner) if (account.isIdle && byOwner.delete(owner)) void account.close();
    const tokens = needsPeople(realm) ? parts.connections?.tokensOf(realm, user) : new ClientTokens(realm);
    const credential = new Credential(realm, tokens ?? noTokens, parts.secrets);
    const account = new Account(credential, this.sourceWith(credential));
    byOwner.set(ownerIn(realm, user), account);
    return account;
  }

  async close(): Promise<void> {
    await Promise.all([...this.byOwner.values()].map((account) => account.close()));
  }
}
