/** Whose sign-in a server's calls carry: the initiator's own, or one that all runs share. */
export type SignedAs = "person" | "shared";

/** A sign-in that is missing. It holds nothing that could be used to sign in. */
export interface SignInNeed {
  server: string;
  as: SignedAs;
  account: string;
  /** How often the account had been connected or disconnected by then, which tells old news from new. */
  generation: number;
  /** `key`: it is stored, under a key that this process lacks. `scope`: the server wants more than was granted. */
  cause: "new" | "revoked" | "scope" | "key";
  scope?: string;
}
