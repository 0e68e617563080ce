// People's stored sign-ins, and their refresh, which one process makes for all.
import { setTimeout as sleep } from "node:timers/promises";
import { OAuthError } from "@modelcontextprotocol/client";
import type { Connection, Model } from "mongoose";
import { KeyedQueue } from "../async/keyed-queue.js";
import type { Person } from "../rules/people.js";
import type { SignInNeed } from "../rules/state.js";
import { createRedactor } from "../secrets.js";
import { modelOf } from "../store/database.js";
import { PROVIDER_TIMEOUT } from "./bounds.js";
import type { Keys, Sealed } from "./keys.js";
import { type Flow, reasonIn, refresh } from "./provider.js";
import { accountOf, ownerIn, type Realm, scopesIn, settingOf } from "./realm.js";
import { isGood, renewalOf, SignInNeeded, type Token, type Tokens } from "./tokens.js";

export interface ConnectionRecord {
  /** See `accountOf`. */
  _id: string;
  owner: string;
  server: string;
  host: string;
  by: Person;
  connectedAt: number;
  scope?: string;
  /** Absent once it is disconnected or revoked. The record stays, so that its counts never start again. */
  sealed?: Sealed;
  renewAt?: number;
  /** Counts its connections and their ends. */
  generation: number;
  /** Counts those, and its refreshes too. */
  version: number;
  /** Until then one process has the right to refresh it. */
  leasedUntil?: number;
}

const LEASE = 2 * PROVIDER_TIMEOUT;
const LEASE_POLL = 100;

/** GitHub and Slack have their own words for `invalid_grant`. */
const isLasting = (error: unknown): boolean =>
  error instanceof OAuthError &&
  /^(invalid_(grant|token|scope)|access_denied|(bad|invalid)_refresh_token)$/.test(error.code);

const isUnknownClient = (error: unknown): boolean =>
  error instanceof OAuthError && /^(invalid|unauthorized)_client$/.test(error.code);

export class Connections {
  readonly records: Model<ConnectionRecord>;
  private readonly refreshes = new KeyedQueue();

  constructor(
    connection: Connection,
    private readonly keys: Keys,
    /** Called when a provider no longer knows the client that Threadrun registered. */
    private readonly forgetClient: (realm: Realm) => Promise<void>,
  ) {
    this.records = modelOf(connection, "sign_ins", [[{ owner: 1 }]]);
  }

  async store(realm: Realm, by: Person, flow: Flow): Promise<void> {
    const [_id, owner] = [accountOf(realm, by.id), ownerIn(realm, by.id)];
    const about = { owner, server: realm.server, host: new URL(realm.url).host, by, connectedAt: Date.now() };
    const $set = { ...about, scope: flow.scope ?? "", ...this.holding(_id, flow) };
    await this.records.updateOne({ _id }, { $set, $inc: { generation: 1, version: 1 } }, { upsert: true });
  }

  /** Gives what was there, if anything. With `version`, a newer sign-in is left alone. */
  async drop(_id: string, version?: number): Promise<{ server: string; flow?: Flow } | undefined> {
    const before = await this.records
      .findOneAndUpdate(
        { _id, sealed: { $exists: true }, ...(version !== undefined && { version }) },
        { $unset: { sealed: 1 }, $inc: { generation: 1, version: 1 } },
      )
      .lean();
    return before ? { server: before.server, flow: this.keys.open(before.sealed, _id) } : undefined;
  }

  isReadable({ _id, sealed }: ConnectionRecord): boolean {
    return this.keys.open(sealed, _id) !== undefined;
  }

  tokensOf(realm: Realm, user: string): Tokens {
    const account = accountOf(realm, user);
    return {
      get: async (refused) => {
        const token = await this.read(realm, account);
        if (isGood(token, refused)) return token;
        return this.refreshes.add(account, () => this.replace(realm, account, token.version));
      },
      widen: ({ flow, generation }, scope) =>
        Promise.reject(needOf(realm, account, "scope", generation, scopesIn(flow.scope, scope).join(" "))),
      refusalOf: ({ flow, generation }) => needOf(realm, account, "revoked", generation, flow.scope),
    };
  }

  private holding(_id: string, flow: Flow): Partial<ConnectionRecord> {
    return { sealed: this.keys.seal(flow, _id), renewAt: renewalOf(flow) ?? Infinity, leasedUntil: 0 };
  }

  /** Each time from the database, so that Disconnect holds at once in every process. */
  private async read(realm: Realm, account: string): Promise<Token> {
    const record = await this.records.findById(account).lean();
    const flow = this.keys.open<Flow>(record?.sealed, account);
    if (record && flow)
      return { flow, renewAt: record.renewAt, version: record.version, generation: record.generation };
    const cause = !record ? "new" : record.sealed ? "key" : "revoked";
    throw needOf(realm, account, cause, record?.generation ?? 0, record?.scope);
  }

  /** Many providers take a refresh token once, and end the whole sign-in if it comes again. */
  private async replace(realm: Realm, _id: string, version: number): Promise<Token> {
    for (;;) {
      const token = await this.read(realm, _id);
      if (token.version !== version) return token;
      const { matchedCount } = await this.records.updateOne(
        { _id, version, leasedUntil: { $lt: Date.now() } },
        { $set: { leasedUntil: Date.now() + LEASE } },
      );
      await (matchedCount ? this.refreshLeased(realm, _id, token) : sleep(LEASE_POLL));
    }
  }

  private async refreshLeased(realm: Realm, _id: string, { flow, version }: Token): Promise<unknown> {
    const refreshToken = flow.tokens?.refresh_token;
    if (!refreshToken) return this.drop(_id, version);
    let next: Flow;
    try {
      next = await refresh(realm, flow);
    } catch (error) {
      // A wrong secret in the config is for an admin to mend, and must not cost everyone their sign-in.
      const isForgotten = isUnknownClient(error) && !realm.auth.clientId;
      if (isForgotten) await this.forgetClient(realm);
      if (isForgotten || isLasting(error)) return this.drop(_id, version);
      await this.records.updateOne({ _id, version }, { $set: { leasedUntil: 0 } });
      const redactor = createRedactor([{ value: refreshToken, source: `config.${settingOf(realm)}` }]);
      throw new Error(`its token could not be refreshed (${redactor.text(reasonIn(error))})`);
    }
    return this.records.updateOne({ _id, version }, { $set: this.holding(_id, next), $inc: { version: 1 } });
  }
}

function needOf(
  { server, auth }: Realm,
  account: string,
  cause: SignInNeed["cause"],
  generation: number,
  scope?: string,
): SignInNeeded {
  return new SignInNeeded({ server, as: auth.as, account, generation, cause, ...(scope && { scope }) });
}
