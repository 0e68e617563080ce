// A server names the addresses of its sign-in itself, and must not be able to point Threadrun into its own network.
import { lookup } from "node:dns";
import { BlockList, isIP, type LookupFunction } from "node:net";
import type { FetchLike } from "@modelcontextprotocol/client";
import { fetch } from "undici";
import { dispatcherFor } from "../proxy.js";
import { isLoopback, type Realm, settingOf } from "./realm.js";

export const PROVIDER_TIMEOUT = 15_000;
const MOST_BYTES = 2 ** 20;

const INNER_NETWORKS = `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
  192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/127 64:ff9b::/96 fc00::/7 fe80::/10 ff00::/8`;

const inner = new BlockList();
for (const network of INNER_NETWORKS.split(/\s+/)) {
  const [address = "", prefix] = network.split("/");
  inner.addSubnet(address, Number(prefix), isIP(address) === 6 ? "ipv6" : "ipv4");
}

function isInner(host: string): boolean {
  const address = host.replace(/^\[|\]$/g, "");
  const family = isIP(address);
  return family ? inner.check(address, family === 6 ? "ipv6" : "ipv4") : /(^|\.)localhost\.?$/.test(host);
}

/** Whether threadrun.yml itself names this host. */
function isNamed({ url, auth }: Realm, target: URL): boolean {
  return [url, auth.issuer, auth.authorizationUrl, auth.tokenUrl].some((address) => {
    const named = URL.parse(address ?? "");
    if (!named || (target.protocol !== "https:" && target.protocol !== named.protocol)) return false;
    return named.hostname === target.hostname || (isLoopback(named) && isLoopback(target));
  });
}

const refusal = (realm: Realm, origin: string): string =>
  `it names ${origin} for signing in, which is not a public https address. If that is your provider, set ${settingOf(realm)}.issuer to it`;

/** Why the server may not send Threadrun, or a person, to this address. */
export function objectionTo(realm: Realm, target: URL): string | undefined {
  const isPublic = target.protocol === "https:" && !isInner(target.hostname);
  return isPublic || isNamed(realm, target)
    ? undefined
    : refusal(realm, `${target.protocol}//${target.host}`);
}

/** Checks the very addresses that are connected to, so a name cannot change in between. */
const publicLookup =
  (realm: Realm, resolve: LookupFunction): LookupFunction =>
  (host, options, done) =>
    resolve(host, options, (error, found, family) => {
      const addresses = error ? [] : typeof found === "string" ? [found] : found.map((one) => one.address);
      done(addresses.some(isInner) ? new Error(refusal(realm, host)) : error, found, family);
    });

/** Follows no redirect, and gives up on an answer that is slow or large. */
export const boundedFetch =
  (realm: Realm, resolve: LookupFunction = lookup): FetchLike =>
  async (url, init) => {
    const target = new URL(url);
    const objection = objectionTo(realm, target);
    // The SDK takes any other kind of error for "no metadata here", and tries on.
    if (objection) throw new TypeError(objection);
    const isLookedUp = !realm.proxy && !isNamed(realm, target);
    const dispatcher = dispatcherFor(realm.proxy, {
      maxResponseSize: MOST_BYTES,
      ...(isLookedUp && { connect: { lookup: publicLookup(realm, resolve) } }),
    });
    try {
      const signal = AbortSignal.timeout(PROVIDER_TIMEOUT);
      const response = await fetch(target, { ...(init as object), dispatcher, signal, redirect: "manual" });
      const { status, headers } = response;
      const isStream = /event-stream/i.test(headers.get("content-type") ?? "");
      return new Response((!isStream && (await response.text())) || null, { status, headers: [...headers] });
    } finally {
      await dispatcher.destroy();
    }
  };
