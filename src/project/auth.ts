// A server's `auth`, with its defaults, and what is refused in it.
import type { Auth } from "../../engine/config.js";
import { isLoopback } from "../../engine/sign-in/realm.js";
import type { WrittenServer } from "./config-schema.js";

export function authOf(
  written: WrittenServer["auth"],
  { url, headers }: { url: string; headers: Record<string, string> },
  refuse: (cause: string) => void,
): { auth?: Auth } {
  if (!written) return {};
  const given = typeof written === "string" ? { as: written } : written;
  const {
    grant = "authorization_code",
    clientId,
    clientSecret,
    privateKey,
    scopes,
    authorizationUrl,
    tokenUrl,
  } = given;
  const isOwn = grant === "client_credentials";
  const address = URL.parse(url);
  if (address?.protocol === "http:" && !isLoopback(address))
    refuse("has auth and an http:// url, which would send tokens in the clear. Use https://.");
  if (Object.keys(headers).some((name) => name.toLowerCase() === "authorization"))
    refuse("has both auth and an Authorization header. Remove one.");
  if (isOwn && given.as === "person")
    refuse("has client_credentials as person, but that grant signs in no person. Remove one of the two.");
  if (isOwn && !(clientSecret ?? privateKey))
    refuse("has client_credentials without clientSecret or privateKey. Add one, with clientId.");
  if ((clientSecret ?? privateKey) && !clientId)
    refuse("has a client's secret without its clientId. Add it.");
  if (authorizationUrl ? !tokenUrl : tokenUrl && !isOwn)
    refuse("has only one of authorizationUrl and tokenUrl. Give both, or neither.");
  if (tokenUrl && !clientId) refuse("has a tokenUrl without clientId. Register Threadrun there, and add it.");
  const listed = scopes && [scopes].flat().flatMap((scope) => scope.split(/[\s,]+/).filter(Boolean));
  return {
    auth: { ...given, as: given.as ?? (isOwn ? "shared" : "person"), grant, scopes: listed || undefined },
  };
}
