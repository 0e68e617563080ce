// Puts one account's token on each request to a server, and finds out what a refusal means.
import type { FetchLike } from "@modelcontextprotocol/client";
import type { SignInNeed } from "../rules/state.js";
import { createRedactor, learnSecret, type Redactor, type Secret } from "../secrets.js";
import { cannotSignIn, challengeIn } from "./provider.js";
import { type Realm, scopesIn, settingOf } from "./realm.js";
import { SignInNeeded, type Token, type Tokens } from "./tokens.js";

/** Why a request did not go, or was turned away. With `signIn`, a person can put that right. */
export interface Obstacle {
  text: string;
  signIn?: SignInNeed;
}

interface Answer {
  status: number;
  challenge?: string;
}

/** A server may still repeat a token after it was replaced. */
const REMEMBERED = 20;

export class Credential {
  /** It hides the account's secrets even if they are too short or too old for the other redactors. */
  readonly redactor: Redactor;
  private readonly learnt: string[] = [];
  private obstacle?: Obstacle;

  constructor(
    readonly realm: Realm,
    private readonly tokens: Tokens,
    private readonly secrets: Secret[],
  ) {
    this.redactor = createRedactor(secrets);
  }

  /** The SDK turns errors into its own, so what stood in the way of `work` is noted beside it. */
  async watching<Value>(work: () => Promise<Value>): Promise<{ value?: Value; obstacle?: Obstacle }> {
    const before = this.obstacle;
    // Before the work, so that a slow refresh does not come between a call's last check and its sending.
    const token = await this.tokens.get().catch((error: unknown) => this.note(error));
    if (!token) return { obstacle: this.obstacle };
    const value = await work();
    return { value, obstacle: this.obstacle === before ? undefined : this.obstacle };
  }

  /** Undefined if it was certainly not carried out. After a 401 it goes once more, since that says the same. */
  async send<Sent extends Answer>(send: (authorization: string) => Promise<Sent>): Promise<Sent | undefined> {
    let next = (): Promise<Token> => this.tokens.get();
    for (let isRenewed = false; ;) {
      const token = await next().catch((error: unknown) => this.note(error));
      if (!token) return undefined;
      const answer = await send(`Bearer ${this.learn(token)}`);
      if (answer.status !== 401 && answer.status !== 403) return answer;
      const { error, scope = "" } = challengeIn(answer.challenge);
      if (error === "insufficient_scope") {
        const asked = scopesIn(token.flow.scope);
        if (scopesIn(scope).every((one) => asked.includes(one))) return this.note(this.withheld(scope));
        if (isRenewed && this.realm.auth.grant === "client_credentials")
          return this.note(this.withheld(scope));
        next = () => this.tokens.widen(token, scope);
      } else if (answer.status === 403) return answer;
      else if (isRenewed) return this.note(this.tokens.refusalOf(token));
      else next = () => this.tokens.get(token);
      isRenewed = true;
    }
  }

  /** For an MCP transport, to which every obstacle is a plain 401. */
  around(fetch: FetchLike): FetchLike {
    return async (url, init) => {
      let last: Response | undefined;
      const sent = await this.send(async (authorization) => {
        await last?.body?.cancel();
        const headers = new Headers(init?.headers);
        headers.set("authorization", authorization);
        last = await fetch(url, { ...init, headers: Object.fromEntries(headers) });
        return { status: last.status, challenge: last.headers.get("www-authenticate") ?? undefined, last };
      });
      if (!sent) await last?.body?.cancel();
      return sent?.last ?? new Response(null, { status: 401 });
    };
  }

  private withheld(scope: string): Error {
    return new Error(
      scope
        ? `it wants the scope "${scope}", which its provider was asked for and did not give this account`
        : `it wants a scope that it does not name. Add that to ${settingOf(this.realm)}.scopes, and connect again`,
    );
  }

  private note(error: unknown): undefined {
    this.obstacle =
      error instanceof SignInNeeded
        ? { text: error.message, signIn: error.need }
        : { text: this.redactor.text(cannotSignIn(this.realm, error)) };
    return undefined;
  }

  private learn({ flow: { tokens, client } }: Token): string {
    const values = [tokens?.access_token, tokens?.refresh_token, tokens?.id_token, client?.client_secret];
    const present = values.filter((value) => value !== undefined);
    const source = `config.${settingOf(this.realm)}`;
    for (const value of present) learnSecret({ value, source });
    if (present.some((value) => !this.learnt.includes(value))) {
      this.learnt.unshift(...present);
      this.learnt.splice(REMEMBERED);
      const own = this.learnt.map((value) => ({ value, source }));
      Object.assign(this.redactor, createRedactor([...this.secrets, ...own]));
    }
    return tokens?.access_token ?? "";
  }
}
