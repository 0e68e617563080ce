import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { refuse, SlackError } from "../errors.js";
import type { Call } from "../faults.js";
import type { Simulator } from "../simulator.js";
import { chatMethods } from "./chat.js";
import { conversationMethods } from "./conversations.js";
import { directoryMethods } from "./directory.js";
import { fileMethods, receiveUpload } from "./files.js";
import { type Args, type Methods, needScope, optional } from "./method.js";
import { RateLimits } from "./rate-limits.js";
import { useResponseUrl } from "./responses.js";
import { streamMethods } from "./streams.js";
import { viewMethods } from "./views.js";

type Request = FastifyRequest<{ Params: { name: string }; Body: Buffer | undefined; Querystring: Args }>;

const METHODS: Methods = {
  ...chatMethods,
  ...streamMethods,
  ...conversationMethods,
  ...directoryMethods,
  ...viewMethods,
  ...fileMethods,
};
const JSON_ARGUMENTS = ["blocks", "view", "metadata", "chunks", "files"];
const CHANNEL_SCOPES = ["channels", "groups", "im"].flatMap((kind) => [`${kind}:read`, `${kind}:history`]);
const ALL_SCOPES = new Set([
  ...Object.values(METHODS).flatMap(({ scope }) => scope ?? []),
  ...CHANNEL_SCOPES,
  "app_mentions:read",
  "channels:manage",
  "commands",
  "groups:write",
]);
/** Refusals that a correct app never meets, whatever happens in the workspace. */
const APP_MISTAKES =
  /^(invalid_(?!auth)|missing_|msg_|no_text|unknown_method|view_too_large|metadata_too_large|push_limit|used_url|cannot_provide|markdown_text_conflict|streaming_mode|(expired|exchanged)_trigger)/;

class RateLimited extends SlackError {
  constructor(readonly seconds: number) {
    super("ratelimited");
  }
}

/** Everything that the app calls: the Web API, response URLs, uploads and downloads. */
export function serveApi(server: FastifyInstance, slack: Simulator): void {
  const limits = new RateLimits();
  server.removeAllContentTypeParsers();
  server.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

  server.all("/api/:name", (request: Request, reply) => {
    const { name } = request.params;
    const args = argsOf(request);
    reply.header("x-oauth-scopes", (slack.settings.scopes ?? [...ALL_SCOPES]).join(","));
    return answer(slack, reply, name, args, () => {
      const method = Object.hasOwn(METHODS, name) ? METHODS[name] : undefined;
      if (!method) refuse("unknown_method");
      const token = tokenOf(request) ?? args.token ?? refuse("not_authed");
      if (token !== slack.settings[name === "apps.connections.open" ? "appToken" : "botToken"])
        refuse("invalid_auth");
      if (method.scope) needScope(slack, method.scope);
      const wait =
        slack.settings.rateLimits === false
          ? 0
          : limits.admit(name, method.perMinute, optional(args, "channel"));
      if (wait > 0) throw new RateLimited(wait);
      return method.run(slack, args);
    });
  });

  server.post("/respond/:name", (request: Request, reply) => {
    const args = argsOf(request);
    return answer(
      slack,
      reply,
      "response_url",
      args,
      () => useResponseUrl(slack, request.params.name, args),
      404,
    );
  });

  server.post("/upload/:name", async (request: Request, reply) => {
    const [file, bytes] = [request.params.name, await uploadedBytes(request)];
    return answer(slack, reply, "files.upload", { file }, () => receiveUpload(slack, file, bytes), 400);
  });

  server.get("/files/:name/*", (request: Request, reply) => {
    const file = request.params.name;
    return answer(
      slack,
      reply,
      "files.download",
      { file },
      () => {
        const stored = slack.workspace.files.get(file);
        const allowed = stored && tokenOf(request) === slack.settings.botToken && slack.grants("files:read");
        // Slack answers a download that it will not allow with its sign-in page, and status 200.
        reply.type(allowed ? stored.file.mimetype : "text/html");
        return allowed ? stored.bytes : Buffer.from("<!doctype html><title>Sign in</title>");
      },
      404,
    );
  });
}

async function answer(
  slack: Simulator,
  reply: FastifyReply,
  method: string,
  args: Args,
  run: () => object,
  refusalStatus = 200,
): Promise<FastifyReply> {
  const call: Call = { method, args, at: Date.now() };
  const fault = (call.fault = slack.faults.for(call));
  slack.calls.push(call);
  try {
    if (fault === "server_error") return reply.code(503).send("Service unavailable");
    if (fault === "rate_limited") throw new RateLimited(1);
    if (typeof fault === "object") {
      if ("retryAfter" in fault) throw new RateLimited(fault.retryAfter);
      if ("error" in fault) refuse(fault.error);
      await sleep(fault.delayMs);
    }
    const result = run();
    if (fault === "error_after_write") refuse("internal_error");
    if (fault !== "lost_answer")
      return reply.send(Buffer.isBuffer(result) ? result : { ok: true, ...result });
    reply.hijack().raw.destroy();
    return reply;
  } catch (error) {
    if (!(error instanceof SlackError)) throw error;
    call.error = error.code;
    if (!fault && APP_MISTAKES.test(error.code)) slack.violations.push(`${method}: ${error.message}`);
    if (error instanceof RateLimited) reply.code(429).header("retry-after", error.seconds);
    else reply.code(refusalStatus);
    const response_metadata = { messages: error.details.map((detail) => `[ERROR] ${detail}`) };
    return reply
      .type("application/json")
      .send({ ok: false, error: error.code, ...error.fields, response_metadata });
  } finally {
    slack.workspace.changed();
  }
}

const tokenOf = (request: Request): string | undefined =>
  request.headers.authorization?.replace(/^Bearer /, "");

function argsOf(request: Request): Args {
  const body = request.body?.toString() ?? "";
  const isJson = request.headers["content-type"]?.includes("json");
  const args: Args = {
    ...request.query,
    ...(isJson ? Object(parsed(body)) : Object.fromEntries(new URLSearchParams(body))),
  };
  for (const name of JSON_ARGUMENTS) if (typeof args[name] === "string") args[name] = parsed(args[name]);
  return args;
}

/** Broken JSON becomes null, which the method then refuses in its own words. */
function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

async function uploadedBytes({ headers, body = Buffer.alloc(0) }: Request): Promise<Buffer> {
  const type = headers["content-type"] ?? "";
  if (!type.startsWith("multipart/")) return body;
  const form = await new Response(body, { headers: { "content-type": type } }).formData();
  return Buffer.from(await new Blob([...form.values()]).arrayBuffer());
}
