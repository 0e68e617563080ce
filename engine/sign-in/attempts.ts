// Sign-ins that have begun: each is one person's link for one server, until it expires or has been used.
import type { Connection, Model } from "mongoose";
import { KeyedQueue } from "../async/keyed-queue.js";
import { ifPresent, modelOf } from "../store/database.js";
import type { Keys, Sealed } from "./keys.js";
import { answerIn, newShortCode, newState, shortCodeIn } from "./pasted.js";
import { begin, discover, type Flow, issuerOf } from "./provider.js";
import { digestOf, type Realm } from "./realm.js";

interface AttemptRecord {
  _id: string;
  /** A digest of the link's `state`. */
  state: string;
  user: string;
  realm: string;
  expiresAt: Date;
  sealed: Sealed;
  /** What the provider sent the browser back with, once that has reached Threadrun's page. */
  returned?: { shortCode: string; until: number; sealed: Sealed };
}

/** Threadrun's registration with a provider. */
interface ClientRecord {
  _id: string;
  realm: string;
  sealed: Sealed;
  madeAt: Date;
}

export interface Offer {
  /** What it is for. The same occasion gives the same link, so a message that is drawn again stays as it was. */
  occasion: string;
  user: string;
  expiresAt: number;
  scope?: string;
}

export interface Answered {
  id: string;
  user: string;
  realm: string;
  flow: Flow;
  answer: URLSearchParams;
}

/**
 * A provider that has forgotten a client tells only the browser, so new links get a new one each day.
 * A sign-in keeps the client that it was made with.
 */
const CLIENT_SECONDS = 24 * 3600;

const SHORT_CODE_LIFE = 10 * 60_000;

export class Attempts {
  readonly records: Model<AttemptRecord>;
  readonly clients: Model<ClientRecord>;
  /** In turn for each server, so that many runs at once make one registration. */
  private readonly beginnings = new KeyedQueue();

  constructor(
    connection: Connection,
    private readonly keys: Keys,
  ) {
    this.records = modelOf(connection, "sign_in_attempts", [
      [{ state: 1 }],
      [{ "returned.shortCode": 1 }, ifPresent("returned.shortCode")],
      [{ expiresAt: 1 }, { expireAfterSeconds: 0 }],
    ]);
    this.clients = modelOf(connection, "sign_in_clients", [
      [{ madeAt: 1 }, { expireAfterSeconds: CLIENT_SECONDS }],
    ]);
  }

  async linkFor(realm: Realm, redirectUrl: string, offer: Offer): Promise<string> {
    const { occasion, user, expiresAt, scope } = offer;
    const _id = digestOf(realm.id, user, occasion);
    const earlier = this.keys.open<Flow>((await this.records.findById(_id).lean())?.sealed, _id);
    if (earlier?.link) return earlier.link;
    const state = newState();
    const found = { ...(await discover(realm, scope)), redirectUrl };
    const flow = await this.beginnings.add(realm.id, () => this.begin(realm, found, state));
    const sealed = this.keys.seal(flow, _id);
    const record = { state: digestOf(state), user, realm: realm.id, expiresAt: new Date(expiresAt), sealed };
    await this.records.replaceOne({ _id }, record, { upsert: true });
    return flow.link;
  }

  private async begin(realm: Realm, found: Flow, state: string): Promise<Flow & { link: string }> {
    const _id = digestOf(realm.id, issuerOf(found), found.redirectUrl);
    const stored = this.keys.open<Flow["client"]>((await this.clients.findById(_id).lean())?.sealed, _id);
    const hasExpired = (stored?.client_secret_expires_at || Infinity) * 1000 < Date.now();
    const client = hasExpired ? undefined : stored;
    const flow = await begin(realm, { ...found, client }, state);
    if (flow.client && flow.client !== client) {
      const record = { realm: realm.id, sealed: this.keys.seal(flow.client, _id), madeAt: new Date() };
      await this.clients.replaceOne({ _id }, record, { upsert: true });
    }
    return flow;
  }

  async forgetClient({ id }: Realm): Promise<void> {
    await this.clients.deleteMany({ realm: id });
  }

  /** Keeps what a browser came back with, under a short code. Undefined if no open sign-in has that `state`. */
  async keep(answer: URLSearchParams): Promise<{ shortCode: string; realm: string } | undefined> {
    const record = await this.open({ state: digestOf(answer.get("state")) });
    if (!record) return undefined;
    const shortCode = newShortCode();
    const sealed = this.keys.seal(answer.toString(), record._id);
    const returned = { shortCode: digestOf(shortCode), until: Date.now() + SHORT_CODE_LIFE, sealed };
    await this.records.updateOne({ _id: record._id }, { $set: { returned } });
    return { shortCode, realm: record.realm };
  }

  async find(pasted: string): Promise<Answered | undefined> {
    const shortCode = shortCodeIn(pasted);
    const record = await this.open(
      shortCode
        ? { "returned.shortCode": digestOf(shortCode), "returned.until": { $gt: Date.now() } }
        : { state: digestOf(answerIn(pasted).get("state")) },
    );
    const flow = record && this.keys.open<Flow>(record.sealed, record._id);
    if (!record || !flow) return undefined;
    const { _id: id, user, realm, returned } = record;
    const answer = shortCode ? new URLSearchParams(this.keys.open(returned?.sealed, id)) : answerIn(pasted);
    return { id, user, realm, flow, answer };
  }

  /** False if it has been used meanwhile. */
  async use(_id: string): Promise<boolean> {
    return (await this.records.deleteOne({ _id })).deletedCount > 0;
  }

  private open(filter: object): Promise<AttemptRecord | null> {
    return this.records.findOne({ ...filter, expiresAt: { $gt: new Date() } }).lean();
  }
}
