// Signing in, as Slack, the page and the jobs use it.
import { randomUUID } from "node:crypto";
import { uniqBy } from "es-toolkit/array";
import type { Model } from "mongoose";
import type { Logger } from "pino";
import type { Config } from "../config.js";
import { type Notice, type Refusal, refuse } from "../rules/commands.js";
import { type Actor, isAdmin, personOf } from "../rules/people.js";
import type { Request, RequestOf, RunState } from "../rules/state.js";
import type { Database } from "../store/database.js";
import { Attempts, type Offer } from "./attempts.js";
import { type ConnectionRecord, Connections } from "./connections.js";
import { KEY_VARIABLE, type Keys, type Sealed } from "./keys.js";
import { answerIn, shortCodeIn } from "./pasted.js";
import { cannotSignIn, exchange, type Flow, reasonIn, revoke } from "./provider.js";
import { accountOf, needsPeople, ownerIn, type Realm, realmsOf, SHARED } from "./realm.js";

export const RETURN_PATH = "/signed-in";

/** Without a public address the browser is sent to its own machine, where the address can be copied. */
export const returnUrlOf = ({ publicUrl }: Config, port: number | string): string =>
  `${publicUrl?.replace(/\/+$/, "") ?? `http://127.0.0.1:${port}`}${RETURN_PATH}`;

/** A Connect button's address, or why there is none. */
export type ConnectLink = { url: string } | { problem: string };

/** One line of a person's list of connections. */
export interface Listed extends Pick<ConnectionRecord, "server" | "host"> {
  account: string;
  isShared: boolean;
  connected?: Pick<ConnectionRecord, "by" | "connectedAt" | "scope"> & { isReadable: boolean };
}

/** In the audit record. */
export interface SignInRecord {
  _id: string;
  type: "sign_in";
  at: number;
  decision: "connected" | "disconnected";
  server: string;
  /** Whose it is: a Slack id, or `shared`. */
  as: string;
  /** Null if its owner was deactivated. */
  by: string | null;
}

const invalid = (message: string): Refusal => refuse("invalid", message, { pasted: message });
const onlyAdmins = refuse("forbidden", "Only an admin can change a sign-in that all runs share.");

export class SignIns {
  readonly connections: Connections;
  private readonly attempts: Attempts;
  private readonly realms: Realm[];
  private returnUrl = "";

  /** Throws if a server needs the key and there is none. */
  constructor(
    private readonly database: Database,
    private readonly config: Config,
    private readonly keys: Keys,
    private readonly logger: Logger,
  ) {
    this.realms = realmsOf(config).filter(needsPeople);
    if (this.realms.length > 0) keys.first();
    this.attempts = new Attempts(database.connection, keys);
    this.connections = new Connections(database.connection, keys, (realm) =>
      this.attempts.forgetClient(realm),
    );
  }

  /** Brings what is under an older key under the first. What no key opens is left as it is. */
  async open(port: number | string): Promise<void> {
    this.returnUrl = returnUrlOf(this.config, port);
    if (this.realms.length === 0) return;
    const { connections, attempts, keys } = this;
    const models = [connections.records, attempts.records, attempts.clients];
    for (const model of models as unknown as Model<{ _id: string; sealed: Sealed }>[]) {
      for await (const { _id, sealed } of model.find({ "sealed.keyId": { $in: keys.ids.slice(1) } }).lean()) {
        const value = keys.open(sealed, _id);
        if (value) await model.updateOne({ _id, sealed }, { $set: { sealed: keys.seal(value, _id) } });
      }
    }
    const unreadable = await countUnreadable(this.database, keys);
    if (unreadable) this.logger.error(unreadable);
  }

  private realmOf(account: string, user: string): Realm | undefined {
    return this.realms.find((realm) => accountOf(realm, user) === account);
  }

  /** The link works for this person alone. Whether they may connect the account is checked when they finish. */
  async linkFor(account: string, offer: Offer): Promise<ConnectLink> {
    const realm = this.realmOf(account, offer.user);
    if (!realm) return { problem: "That sign-in is not yours, or its server has changed in threadrun.yml." };
    try {
      return { url: await this.attempts.linkFor(realm, this.returnUrl, offer) };
    } catch (error) {
      if ((error as Error).name.startsWith("Mongo")) throw error;
      const problem = cannotSignIn(realm, error);
      this.logger.warn({ server: realm.server }, problem);
      return { problem };
    }
  }

  linkForRequest(request: RequestOf<"sign_in">, user: string, occasion: string): Promise<ConnectLink> {
    const { account, scope, deadline = 0 } = request;
    return this.linkFor(account, { occasion, user, scope, expiresAt: deadline });
  }

  /** By person, for the direct messages about a request. Undefined unless it waits for a sign-in. */
  async linksFor(
    { id, initiator }: RunState,
    request: Request,
    admins: string[],
  ): Promise<Map<string, ConnectLink> | undefined> {
    if (request.kind !== "sign_in" || request.outcome) return undefined;
    const links = (request.as === "person" ? [initiator.id] : admins).map(
      async (user) => [user, await this.linkForRequest(request, user, `${id}/${request.id}`)] as const,
    );
    return new Map(await Promise.all(links));
  }

  /** For the page that a browser comes back to. */
  async keep(answer: URLSearchParams): Promise<{ shortCode: string; server: string } | undefined> {
    const kept = await this.attempts.keep(answer);
    const realm = this.realms.find(({ id }) => id === kept?.realm);
    return kept && realm && { shortCode: kept.shortCode, server: realm.server };
  }

  async finish(actor: Actor, pasted: string): Promise<{ ok: true; server: string } | Refusal> {
    if (!shortCodeIn(pasted) && !["code", "error"].some((name) => answerIn(pasted).has(name))) {
      return invalid(
        "That is neither the code nor the address that your browser ended on. Press Connect, sign in, and then copy the whole address, even if its page did not load.",
      );
    }
    const attempt = await this.attempts.find(pasted);
    const realm = this.realms.find(({ id }) => id === attempt?.realm);
    if (!attempt || !realm)
      return invalid("That is incomplete, has expired or was used already. Press Connect and sign in again.");
    if (attempt.user !== actor.id)
      return invalid("That comes from someone else's Connect button. Press your own, and sign in yourself.");
    if (realm.auth.as === "shared" && !isAdmin(actor)) return onlyAdmins;
    const denial = attempt.answer.get("error");
    if (denial)
      return invalid(`The provider did not sign you in (${denial.slice(0, 80)}). Press Connect again.`);
    let flow: Flow;
    try {
      flow = await exchange(realm, attempt.flow, attempt.answer);
    } catch (error) {
      if ((error as { code?: string }).code === "invalid_client") await this.attempts.forgetClient(realm);
      return invalid(
        `The provider did not take it (${reasonIn(error).slice(0, 200)}). Its codes last only minutes, so press Connect and sign in again.`,
      );
    }
    if (!(await this.attempts.use(attempt.id))) return invalid("That was used already.");
    await this.connections.store(realm, personOf(actor), flow);
    await this.audit({
      decision: "connected",
      server: realm.server,
      as: ownerIn(realm, actor.id),
      by: actor.id,
    });
    return { ok: true, server: realm.server };
  }

  async disconnect(actor: Actor, account: string): Promise<{ ok: true; isRevoked: boolean } | Refusal> {
    const [owner = ""] = account.split("/");
    if (owner === SHARED && !isAdmin(actor)) return onlyAdmins;
    if (owner !== SHARED && owner !== actor.id) return refuse("forbidden", "That sign-in is not yours.");
    return { ok: true, isRevoked: await this.end(account, owner, actor.id) };
  }

  /** For a person who was deactivated. A shared sign-in that they connected stays. */
  async disconnectAllOf(owner: string): Promise<void> {
    const records = await this.connections.records.find({ owner }).lean();
    await Promise.all(records.map(({ _id }) => this.end(_id, owner, null)));
  }

  /** Whether the provider has revoked it too. */
  private async end(account: string, owner: string, by: string | null): Promise<boolean> {
    const [ended, realm] = [await this.connections.drop(account), this.realmOf(account, owner)];
    if (ended) await this.audit({ decision: "disconnected", server: ended.server, as: owner, by });
    return Boolean(ended?.flow && realm && (await revoke(realm, ended.flow)));
  }

  private async audit(change: Omit<SignInRecord, "_id" | "type" | "at">): Promise<void> {
    this.logger.info(change, `A sign-in was ${change.decision}`);
    await this.database.connection
      .collection<SignInRecord>(this.database.audit.collection.name)
      .insertOne({ _id: `sign_in:${randomUUID()}`, type: "sign_in", at: Date.now(), ...change });
  }

  /** What this person has connected, even if its server has left the config, and what they could. */
  async listFor(actor: Actor): Promise<Listed[]> {
    if (this.keys.ids.length === 0) return [];
    const owners = isAdmin(actor) ? [actor.id, SHARED] : [actor.id];
    const filter = { owner: { $in: owners }, sealed: { $exists: true } };
    const connected = (await this.connections.records.find(filter).lean()).map((record): Listed => {
      const { _id: account, server, host, owner, by, connectedAt, scope } = record;
      const isReadable = this.connections.isReadable(record);
      return {
        account,
        server,
        host,
        isShared: owner === SHARED,
        connected: { by, connectedAt, scope, isReadable },
      };
    });
    const possible = this.realms
      .filter(({ auth }) => auth.as === "person" || isAdmin(actor))
      .map((realm) => ({
        account: accountOf(realm, actor.id),
        server: realm.server,
        host: new URL(realm.url).host,
        isShared: realm.auth.as === "shared",
      }));
    return uniqBy([...connected, ...possible], ({ account }) => account);
  }

  /** Lets the runs go on whose sign-in has come. It may be called at any time, and in any process. */
  async wake(engine: { tell(run: string, notice: Notice): Promise<unknown> }): Promise<void> {
    if (this.realms.length === 0) return;
    const waiting = await this.database.requests.find({ kind: "sign_in" }).lean();
    if (waiting.length === 0) return;
    const accounts = waiting.flatMap(({ signIn }) => signIn?.account ?? []);
    const records = await this.connections.records.find({ _id: { $in: accounts } }).lean();
    const usable = new Map(
      records.filter((one) => this.connections.isReadable(one)).map((one) => [one._id, one]),
    );
    await Promise.all(
      waiting.map(async ({ run: id, request, signIn }) => {
        const record = usable.get(signIn?.account ?? "");
        if (record && record.generation >= (signIn?.generation ?? Infinity))
          await engine.tell(id, { type: "signed_in", request, generation: record.generation, by: record.by });
      }),
    );
  }
}

/** Says so if there are sign-ins that none of the keys opens. */
export async function countUnreadable({ connection }: Database, keys: Keys): Promise<string | undefined> {
  const filter = { "sealed.keyId": { $exists: true, $nin: keys.ids } };
  const count = await connection.collection("sign_ins").countDocuments(filter);
  if (count === 0) return undefined;
  return (
    `${KEY_VARIABLE} does not open ${count} of the stored sign-ins. They are kept, and their runs wait. ` +
    "Add the earlier key after a comma and restart; if it is lost, their owners connect again."
  );
}
