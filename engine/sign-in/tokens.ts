// Where the tokens for one account at one server come from.
import type { SignInNeed } from "../rules/state.js";
import { type Flow, grantToClient } from "./provider.js";
import { type Realm, scopesIn } from "./realm.js";

export interface Token {
  flow: Flow;
  /** When to get the next, if the provider said how long it lasts. */
  renewAt?: number;
  version: number;
  generation: number;
}

export class SignInNeeded extends Error {
  constructor(readonly need: SignInNeed) {
    super(`Nobody has connected "${need.server}" for this yet.`);
  }
}

/** Each rejects with `SignInNeeded` if only a person can help. */
export interface Tokens {
  /** One that is not `refused`, and not about to expire. */
  get(refused?: Token): Promise<Token>;
  /** One with these scopes too. */
  widen(token: Token, scope: string): Promise<Token>;
  /** What to throw when even a new token is refused. */
  refusalOf(token: Token): Error;
}

const MARGIN = 60_000;

export function renewalOf({ tokens }: Flow): number | undefined {
  const life = (tokens?.expires_in ?? 0) * 1000;
  return life > 0 ? Date.now() + life - Math.min(MARGIN, life / 2) : undefined;
}

export const isGood = (token: Token, refused?: Token): boolean =>
  token.version !== refused?.version && Date.now() < (token.renewAt ?? Infinity);

/** For `grant: client_credentials`. A new token can be had at any time, so none is stored. */
export class ClientTokens implements Tokens {
  private token?: Token;
  private getting?: Promise<Token>;
  private more?: string;

  constructor(private readonly realm: Realm) {}

  async get(refused?: Token): Promise<Token> {
    if (this.token && isGood(this.token, refused)) return this.token;
    return (this.getting ??= grantToClient(this.realm, this.more)
      .then((flow) => {
        const version = (this.token?.version ?? 0) + 1;
        return (this.token = { flow, renewAt: renewalOf(flow), version, generation: 0 });
      })
      .finally(() => (this.getting = undefined)));
  }

  widen(token: Token, scope: string): Promise<Token> {
    this.more = scopesIn(this.more, scope).join(" ");
    return this.get(token);
  }

  refusalOf(): Error {
    return new Error("it refuses the token that its provider has just given");
  }
}
