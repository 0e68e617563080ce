import { createHash } from "node:crypto";
import type { Auth, Config, Proxy } from "../config.js";
import { stringifyJson } from "../workflow/json-text.js";

/** A server that wants a sign-in. */
export interface Realm {
  /** It changes with the address and the client, so that a token never follows a name to another server. */
  id: string;
  section: "mcpServers" | "httpServers";
  server: string;
  /** The first in which it is so. */
  environment: string;
  url: string;
  headers: Record<string, string>;
  auth: Auth;
  proxy?: Proxy;
}

export const digestOf = (...parts: unknown[]): string =>
  createHash("sha256").update(stringifyJson(parts)).digest("hex").slice(0, 32);

export function realmsOf({ environments, proxy }: Config): Realm[] {
  return environments.flatMap((environment) =>
    (["mcpServers", "httpServers"] as const).flatMap((section) =>
      Object.entries(environment[section]).flatMap(([server, entry]): Realm | [] => {
        if (!("url" in entry) || !entry.auth) return [];
        const { url, headers, auth } = entry;
        const id = digestOf(server, url, auth.clientId, auth.issuer, auth.tokenUrl);
        return { id, section, server, environment: environment.name, url, headers, auth, proxy };
      }),
    ),
  );
}

export const needsPeople = ({ auth }: Realm): boolean => auth.grant === "authorization_code";

export const SHARED = "shared";

/** Whose sign-in a run of this user's has there. */
export const ownerIn = ({ auth }: Realm, user: string): string => (auth.as === "person" ? user : SHARED);

export const accountOf = (realm: Realm, user: string): string => `${ownerIn(realm, user)}/${realm.id}`;

export const settingOf = ({ section, server }: Realm): string => `${section}.${server}.auth`;

export const scopesIn = (...scopes: (string | undefined)[]): string[] => [
  ...new Set(scopes.flatMap((scope) => scope?.split(/\s+/) ?? []).filter(Boolean)),
];

export const isLoopback = ({ hostname }: URL): boolean =>
  /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
