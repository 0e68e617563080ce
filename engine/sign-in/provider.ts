// Talking to a server's OAuth provider, through the MCP SDK's client. Nothing here stores anything.
import {
  auth,
  createPrivateKeyJwtAuth,
  discoverAuthorizationServerMetadata,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  IssuerMismatchError,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { stringifyJson } from "../workflow/json-text.js";
import { boundedFetch, objectionTo } from "./bounds.js";
import { type Realm, scopesIn, settingOf } from "./realm.js";

/** One sign-in at one stage, with all that another process needs to take it further. */
export interface Flow {
  discovery: OAuthDiscoveryState;
  /** What was asked for. */
  scope?: string;
  client?: OAuthClientInformationMixed;
  resource?: string;
  redirectUrl?: string;
  verifier?: string;
  link?: string;
  tokens?: OAuthTokens;
}

export const issuerOf = ({ discovery }: Flow): string =>
  discovery.authorizationServerMetadata?.issuer ?? discovery.authorizationServerUrl;

export const challengeIn = (header: string | undefined): ReturnType<typeof extractWWWAuthenticateParams> =>
  extractWWWAuthenticateParams(new Response(null, { headers: { "www-authenticate": header ?? "" } }));

/** Asks without a token, to hear where and for what the server wants a sign-in. */
async function knock(realm: Realm): Promise<ReturnType<typeof challengeIn>> {
  const listing = {
    method: "POST",
    headers: {
      ...realm.headers,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: stringifyJson({ jsonrpc: "2.0", id: 0, method: "tools/list" }),
  };
  const request = realm.section === "mcpServers" ? listing : { method: "HEAD", headers: realm.headers };
  return extractWWWAuthenticateParams(await boundedFetch(realm)(realm.url, request));
}

/** A provider that publishes nothing about itself, as threadrun.yml describes it. */
function described({
  url,
  auth: { issuer, authorizationUrl = "", tokenUrl = "" },
}: Realm): OAuthDiscoveryState {
  const authorizationServerUrl = issuer ?? new URL(tokenUrl).origin;
  return {
    authorizationServerUrl,
    resourceMetadata: { resource: url },
    authorizationServerMetadata: {
      issuer: authorizationServerUrl,
      authorization_endpoint: authorizationUrl,
      token_endpoint: tokenUrl,
      response_types_supported: ["code"],
    },
  };
}

/** Before protocol 2025-06-18 a server was its own provider, and may call itself so by any address of its origin. */
async function providerOf(realm: Realm, resourceMetadataUrl?: URL): Promise<OAuthDiscoveryState> {
  const options = { resourceMetadataUrl, fetchFn: boundedFetch(realm) };
  try {
    return await discoverOAuthServerInfo(realm.url, options);
  } catch (error) {
    if (!(error instanceof IssuerMismatchError)) throw error;
    const found = await discoverOAuthServerInfo(realm.url, {
      ...options,
      skipIssuerMetadataValidation: true,
    });
    const isItsOwn = URL.parse(issuerOf({ discovery: found }))?.origin === new URL(realm.url).origin;
    if (found.resourceMetadata || !isItsOwn) throw error;
    return found;
  }
}

/** Finds the provider, and the scopes to ask it for, which include `more`. */
export async function discover(realm: Realm, more?: string): Promise<Flow> {
  const { scopes, issuer, tokenUrl } = realm.auth;
  const scopeWith = (usual?: string): string | undefined =>
    scopesIn(scopes?.join(" ") ?? usual, more).join(" ") || undefined;
  if (tokenUrl) return { discovery: described(realm), scope: scopeWith() };
  const fetchFn = boundedFetch(realm);
  const { resourceMetadataUrl, scope } = await knock(realm);
  const discovery = await providerOf(realm, resourceMetadataUrl);
  if (issuer && new URL(issuer).href !== new URL(discovery.authorizationServerUrl).href) {
    discovery.authorizationServerUrl = issuer;
    discovery.authorizationServerMetadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn });
  }
  if (!discovery.authorizationServerMetadata && realm.section === "httpServers")
    throw new Error(
      `it names no provider. Give ${settingOf(realm)} an issuer, or authorizationUrl and tokenUrl`,
    );
  return { discovery, scope: scopeWith(scope ?? discovery.resourceMetadata?.scopes_supported?.join(" ")) };
}

export function objectionToRegistering(realm: Realm, { discovery }: Flow): string | undefined {
  const metadata = discovery.authorizationServerMetadata;
  if (realm.auth.clientId || !metadata || metadata.registration_endpoint) return undefined;
  return `its provider lets no client register itself. Register Threadrun there, and set ${settingOf(realm)}.clientId`;
}

/** The config's own client is read afresh each time, so that a new secret applies to earlier sign-ins. */
function clientOf({ auth: { clientId, clientSecret } }: Realm, flow: Flow): Flow["client"] {
  return clientId
    ? { client_id: clientId, client_secret: clientSecret, issuer: issuerOf(flow) }
    : flow.client;
}

function signerOf({
  auth: { clientId = "", privateKey, algorithm = "RS256" },
}: Realm): OAuthClientProvider["addClientAuthentication"] {
  return privateKey
    ? createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg: algorithm })
    : undefined;
}

/** Has the SDK take the flow one step further, and gives it as it then is. */
async function step(
  realm: Realm,
  before: Flow,
  { state, ...answer }: { state?: string; authorizationCode?: string; iss?: string },
): Promise<Flow> {
  const flow = { ...before };
  const { redirectUrl, scope } = flow;
  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "Threadrun",
      redirect_uris: redirectUrl ? [redirectUrl] : [],
      grant_types: redirectUrl ? ["authorization_code", "refresh_token"] : ["client_credentials"],
      response_types: ["code"],
    },
    state: () => state ?? "",
    discoveryState: () => flow.discovery,
    clientInformation: () => clientOf(realm, flow),
    saveClientInformation: (client) => void (flow.client = client),
    saveResourceUrl: (resource) => void (flow.resource = resource),
    codeVerifier: () => flow.verifier ?? "",
    saveCodeVerifier: (verifier) => void (flow.verifier = verifier),
    redirectToAuthorization: (link) => void (flow.link = link.href),
    tokens: () => undefined,
    saveTokens: (tokens) => void (flow.tokens = tokens),
    addClientAuthentication: signerOf(realm),
    // A provider that knows nothing of resource indicators may refuse one.
    ...(realm.auth.tokenUrl && { validateResourceURL: async () => undefined }),
    ...(!redirectUrl && {
      prepareTokenRequest: () =>
        new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) }),
    }),
  };
  await auth(provider, { serverUrl: realm.url, scope, fetchFn: boundedFetch(realm), ...answer });
  return flow;
}

/** Registers Threadrun unless the flow has a client, and makes the link for a person's browser. */
export async function begin(realm: Realm, flow: Flow, state: string): Promise<Flow & { link: string }> {
  const unregistered = objectionToRegistering(realm, flow);
  if (unregistered) throw new Error(unregistered);
  const { link = "", ...begun } = await step(realm, flow, { state });
  const objection = objectionTo(realm, new URL(link));
  if (objection) throw new Error(objection);
  return { ...begun, link };
}

export async function exchange(realm: Realm, flow: Flow, answer: URLSearchParams): Promise<Flow> {
  const given = { authorizationCode: answer.get("code") ?? "", iss: answer.get("iss") ?? undefined };
  const { link: _link, verifier: _verifier, ...done } = await step(realm, flow, given);
  return done;
}

/** Threadrun's own token, for which nobody signs in. */
export const grantToClient = async (realm: Realm, more?: string): Promise<Flow> =>
  step(realm, await discover(realm, more), {});

export async function refresh(realm: Realm, flow: Flow): Promise<Flow> {
  const tokens = await refreshAuthorization(flow.discovery.authorizationServerUrl, {
    metadata: flow.discovery.authorizationServerMetadata,
    clientInformation: clientOf(realm, flow) as OAuthClientInformationMixed,
    refreshToken: flow.tokens?.refresh_token ?? "",
    resource: flow.resource,
    addClientAuthentication: signerOf(realm),
    fetchFn: boundedFetch(realm),
  });
  return { ...flow, tokens };
}

/** False if the provider has no way to be told, or refuses. */
export async function revoke(realm: Realm, flow: Flow): Promise<boolean> {
  const metadata = flow.discovery.authorizationServerMetadata ?? {};
  const endpoint = "revocation_endpoint" in metadata && metadata.revocation_endpoint;
  const { client_id = "", client_secret } = clientOf(realm, flow) ?? {};
  const token = flow.tokens?.refresh_token ?? flow.tokens?.access_token ?? "";
  if (typeof endpoint !== "string") return false;
  const body = new URLSearchParams({ token, client_id, ...(client_secret && { client_secret }) });
  return boundedFetch(realm)(endpoint, { method: "POST", body }).then(
    ({ ok }) => ok,
    () => false,
  );
}

/** Reads on from "cannot be signed in to:". */
export function reasonIn(error: unknown): string {
  const { message, cause, code } = error as Error & { code?: string };
  if (cause instanceof Error) return reasonIn(cause);
  const brief = message.length > 2000 ? "its provider gave an answer that is not OAuth" : message || code;
  return String(brief).replace(/\.$/, "");
}

export const cannotSignIn = ({ server }: Realm, error: unknown): string =>
  `The server "${server}" cannot be signed in to: ${reasonIn(error)}. \`threadrun doctor\` tries it.`;
