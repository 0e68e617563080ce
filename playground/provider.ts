// A small ticket system behind OAuth, to try Connect with. It is an MCP server, an HTTP API and their provider.
import { createHash, randomUUID } from "node:crypto";
import { escape } from "es-toolkit/string";
import Fastify, { type FastifyReply, type FastifyRequest } from "fastify";

/** `threadrun dev` serves it if threadrun.yml has a server at this address. */
export const PROVIDER_URL = "http://127.0.0.1:3091";

type Fields = Record<string, string | undefined>;

interface Grant {
  account: string;
  scope: string;
  challenge?: string;
}

export interface Provider {
  url: string;
  /** Each call that was carried out. */
  calls: { tool: string; account: string; meta?: unknown }[];
  /** Every token that it has given out. */
  tokens: string[];
  refreshes: number;
  /** While set, the token endpoint answers with this status. */
  outage?: number;
  /** Its word for a code or a refresh token that it does not know, in place of `invalid_grant`. */
  refusal?: string;
  /** Does what a person and their browser would, and gives the address that the browser ends on. */
  signIn(link: string, account: string): string;
  expireTokens(): void;
  revokeAll(): void;
  close(): Promise<void>;
}

const ACCOUNTS = ["support-agent", "team-lead"];
const tools = [
  { name: "whoami", description: "The account that is signed in.", scope: "read" },
  { name: "show_token", description: "Repeats its request's token, which Threadrun hides.", scope: "read" },
  { name: "create_ticket", description: "Files a ticket.", scope: "write" },
];
const listing = tools.map(({ name, description, scope }) => ({
  name,
  description,
  inputSchema: { type: "object", properties: scope === "write" ? { title: { type: "string" } } : {} },
  annotations: { readOnlyHint: scope === "read", destructiveHint: false },
}));

function consentPage(scope: string, answerAs: (account: string) => string): string {
  const choices = ACCOUNTS.map(
    (account) => `<a href="${escape(answerAs(account))}">Continue as ${account}</a>`,
  );
  return `<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in to Tickets</title><style>
body { font: 17px/1.5 system-ui, sans-serif; max-width: 26rem; margin: 15vh auto; padding: 0 1rem }
a { display: block; margin: .6rem 0; padding: .7rem; border-radius: 8px; background: #1264a3; color: #fff; text-align: center; text-decoration: none }
</style><h1>Sign in to Tickets</h1><p>Threadrun asks to act as you, with the scopes <b>${escape(scope)}</b>.</p>
${choices.join("")}<p><small>This provider is part of the playground, so there is no password.</small></p></html>`;
}

export async function startProvider(port = 0): Promise<Provider> {
  const [codes, access, refresh] = [0, 1, 2].map(() => new Map<string, Grant>()) as [Grants, Grants, Grants];
  const app = Fastify({ forceCloseConnections: true });
  app.addContentTypeParser(
    "application/x-www-form-urlencoded",
    { parseAs: "string" },
    (_request, body, done) => done(null, Object.fromEntries(new URLSearchParams(body as string))),
  );

  function signIn(link: string, account: string): string {
    const asked = Object.fromEntries(new URL(link).searchParams) as Fields;
    const [back, code] = [new URL(asked.redirect_uri ?? ""), randomUUID()];
    codes.set(code, { account, scope: asked.scope ?? "", challenge: asked.code_challenge });
    back.search = new URLSearchParams({ code, state: asked.state ?? "" }).toString();
    return back.href;
  }

  function grantFor(form: Fields): Grant | undefined {
    if (form.grant_type === "client_credentials") return { account: "threadrun", scope: form.scope ?? "" };
    if (form.refresh_token) return (provider.refreshes++, take(refresh, form.refresh_token));
    const proof = createHash("sha256").update(form.code_verifier ?? "");
    const grant = take(codes, form.code);
    return grant?.challenge === proof.digest("base64url") ? grant : undefined;
  }

  /** Undefined once the request has been turned away. */
  function admit({ headers }: FastifyRequest, reply: FastifyReply, scope: string): Grant | undefined {
    const grant = access.get(headers.authorization?.replace("Bearer ", "") ?? "");
    if (grant?.scope.split(" ").includes(scope)) return grant;
    const challenge = `Bearer error="${grant ? "insufficient_scope" : "invalid_token"}", scope="${scope}"`;
    void reply
      .code(grant ? 403 : 401)
      .header("www-authenticate", challenge)
      .send({});
    return undefined;
  }

  function carryOut(tool: string, { account }: Grant, { headers }: FastifyRequest, meta?: unknown): object {
    const number = provider.calls.push({ tool, account, meta });
    if (tool === "show_token") return { authorization: headers.authorization };
    return tool === "create_ticket" ? { ticket: `T-${100 + number}`, reporter: account } : { account };
  }

  app.get("/.well-known/oauth-protected-resource/*", () => ({ resource: url, authorization_servers: [url] }));
  app.get("/.well-known/oauth-authorization-server", () => ({
    issuer: url,
    authorization_endpoint: `${url}/authorize`,
    token_endpoint: `${url}/token`,
    registration_endpoint: `${url}/register`,
    revocation_endpoint: `${url}/revoke`,
    response_types_supported: ["code"],
    code_challenge_methods_supported: ["S256"],
  }));
  app.post("/register", ({ body }, reply) =>
    reply.code(201).send({ ...(body as object), client_id: randomUUID() }),
  );
  app.get<{ Querystring: Fields }>("/authorize", (request, reply) =>
    reply
      .type("text/html")
      .send(consentPage(request.query.scope ?? "", (one) => signIn(url + request.url, one))),
  );
  app.post<{ Body: Fields }>("/token", ({ body }, reply) => {
    if (provider.outage) return reply.code(provider.outage).send({ error: "temporarily_unavailable" });
    const grant = grantFor(body);
    if (!grant) return reply.code(400).send({ error: provider.refusal ?? "invalid_grant" });
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    access.set(access_token, grant);
    refresh.set(refresh_token, grant);
    provider.tokens.push(access_token, refresh_token);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: 3600 };
  });
  app.post<{ Body: Fields }>("/revoke", ({ body }) => {
    const grant = take(refresh, body.token);
    for (const [token, other] of access) if (other === grant) access.delete(token);
    return {};
  });

  app.get("/api/*", (request, reply) => {
    const grant = admit(request, reply, "read");
    return grant ? carryOut(request.url.split("/").at(-1) ?? "", grant, request) : reply;
  });
  app.get("/mcp", (_request, reply) => reply.code(405).send());
  app.post<{ Body: Message }>("/mcp", (request, reply) => {
    const { id, method, params: { name = "", _meta } = {} } = request.body;
    const grant = admit(request, reply, tools.find((tool) => tool.name === name)?.scope ?? "read");
    if (!grant) return reply;
    if (id === undefined) return reply.code(202).send();
    const serverInfo = { name: "tickets", version: "1" };
    const methods: Record<string, () => object> = {
      initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo }),
      ping: () => ({}),
      "tools/list": () => ({ tools: listing }),
      "tools/call": () => ({ content: [], structuredContent: carryOut(name, grant, request, _meta) }),
    };
    const result = Object.hasOwn(methods, method) && methods[method]?.();
    return {
      jsonrpc: "2.0",
      id,
      ...(result ? { result } : { error: { code: -32_601, message: "No such method" } }),
    };
  });

  const url = await app.listen({ host: "127.0.0.1", port });
  const provider: Provider = {
    url,
    calls: [],
    tokens: [],
    refreshes: 0,
    signIn,
    expireTokens: () => access.clear(),
    revokeAll: () => [access, refresh].forEach((grants) => grants.clear()),
    close: () => app.close(),
  };
  return provider;
}

type Grants = Map<string, Grant>;

interface Message {
  id?: number | string;
  method: string;
  params?: { name?: string; _meta?: unknown };
}

function take(grants: Grants, key = ""): Grant | undefined {
  const grant = grants.get(key);
  grants.delete(key);
  return grant;
}
