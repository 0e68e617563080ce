// Every model here has a loopback address and credentials of its own, so no cloud's default is ever tried.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { PNG, storeOf } from "../support/images.js";
import { writeFolder } from "../support/folder.js";
import { stepper } from "./setup.js";
import {
  ANSWER,
  anthropic,
  chat,
  converse,
  type Format,
  frame,
  gemini,
  ID,
  NOTE,
  responses,
} from "./wire-formats.js";

let handle: (request: IncomingMessage, body: string, response: ServerResponse) => unknown;
const server = createServer(async (request, response) => {
  const body = await text(request);
  if (request.url === "/token" && body.includes("unanswered")) return;
  if (request.url !== "/token") return void handle(request, body, response);
  const isKnown = new URLSearchParams(body).get("subject_token") === "workload";
  response.writeHead(isKnown ? 200 : 400, { "content-type": "application/json" });
  response.end(
    JSON.stringify(isKnown ? { access_token: "minted-token", expires_in: 3600 } : { error: "invalid_grant" }),
  );
}).listen(0, "127.0.0.1");
await once(server, "listening");
afterAll(() => server.close().closeAllConnections());
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

// What other programs keep in the environment must not replace what the config says.
beforeEach(() => {
  for (const name of [
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SESSION_TOKEN",
    "GOOGLE_VERTEX_API_KEY",
    "AZURE_API_KEY",
  ])
    vi.stubEnv(name, "of-another-program");
});

const tokens = writeFolder({ known: "workload", unknown: "other", silent: "unanswered" });
const googleCredentials = (file: string) =>
  JSON.stringify({
    type: "external_account",
    audience: "pool",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${url}/token`,
    credential_source: { file: join(tokens, file) },
  });
const vertex = { provider: "vertex", project: "ops", credentials: googleCredentials("known") };
const aws = {
  accessKeyId: "AKIDEXAMPLE",
  secretAccessKey: "secret-access-key",
  sessionToken: "session-token",
};
const bedrock = { provider: "bedrock", region: "eu-west-1", ...aws };

/** Signature Version 4, over the bytes that arrived. */
function isSignedForAws({ url: path, headers }: IncomingMessage, body: string): boolean {
  const [, scope = "", names = "", signature] =
    /Credential=AKIDEXAMPLE\/(\d+\/eu-west-1\/bedrock\/aws4_request), SignedHeaders=(\S+), Signature=(\w+)/.exec(
      headers.authorization ?? "",
    ) ?? [];
  const sha = (data: string) => createHash("sha256").update(data).digest("hex");
  const hmac = (key: Buffer, data: string) => createHmac("sha256", key).update(data).digest();
  const lines = names.split(";").map((name) => `${name}:${headers[name] as string}\n`);
  const canonical = ["POST", path!.replaceAll("%", "%25"), "", lines.join(""), names, sha(body)].join("\n");
  const key = scope.split("/").reduce(hmac, Buffer.from(`AWS4${aws.secretAccessKey}`));
  const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical)].join("\n");
  return (
    headers["x-amz-security-token"] === aws.sessionToken && hmac(key, signed).toString("hex") === signature
  );
}

const has = (name: string, value: string) => (request: IncomingMessage) => request.headers[name] === value;
const asEvents = (event: string) => `data: ${event}\n\n`;
const asChunks = (event: string) => frame("chunk", { bytes: Buffer.from(event).toString("base64") });
const asFrames = (event: string) => frame(...Object.entries<object>(JSON.parse(event))[0]!);

const BETA = "thinking-display-updates-2026-08-18";
const hasBeta = ({ headers }: IncomingMessage) => Boolean(headers["anthropic-beta"]?.includes(BETA));
const claude = { model: "claude-sonnet-5-5", options: { effort: "low" } };
const gpt = { model: "gpt-5", apiKey: "key", options: { reasoningEffort: "low" } };
const pro = { model: "gemini-2.5-pro", options: { thinkingConfig: { thinkingBudget: 128 } } };

interface Host {
  model: object;
  format: Format;
  path: string;
  admits(request: IncomingMessage, body: string): boolean;
  keys?: z.ZodRawShape;
  encode?: (event: string) => Uint8Array;
  /** USD for 100 tokens in and 10 out, at list price. */
  cost: number;
}

const hosts: Record<string, Host> = {
  anthropic: {
    model: { provider: "anthropic", apiKey: "key", ...claude },
    format: anthropic,
    path: "/messages",
    admits: (request) => has("x-api-key", "key")(request) && hasBeta(request),
    keys: { model: z.literal(claude.model), stream: z.literal(true) },
    cost: 0.0003,
  },
  openai: {
    model: { provider: "openai", ...gpt },
    format: responses,
    path: "/responses",
    admits: has("authorization", "Bearer key"),
    keys: { model: z.literal(gpt.model) },
    cost: 0.000225,
  },
  azure: {
    model: { provider: "azure", ...gpt },
    format: responses,
    path: "/openai/v1/responses",
    admits: has("api-key", "key"),
    keys: { model: z.literal(gpt.model) },
    cost: 0.000225,
  },
  google: {
    model: { provider: "google", apiKey: "key", ...pro },
    format: gemini,
    path: "/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    admits: has("x-goog-api-key", "key"),
    cost: 0.000225,
  },
  "vertex, Gemini by key": {
    model: { provider: "vertex", apiKey: "key", ...pro },
    format: gemini,
    path: "/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    admits: has("x-goog-api-key", "key"),
    cost: 0.000225,
  },
  "vertex, Gemini": {
    model: { ...vertex, ...pro },
    format: gemini,
    path: "/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    admits: has("authorization", "Bearer minted-token"),
    cost: 0.000225,
  },
  "vertex, Claude": {
    model: { ...vertex, ...claude },
    format: anthropic,
    path: "/claude-sonnet-5-5:streamRawPredict",
    admits: (request) => has("authorization", "Bearer minted-token")(request) && hasBeta(request),
    keys: { anthropic_version: z.literal("vertex-2023-10-16"), stream: z.literal(true) },
    cost: 0.0003,
  },
  "bedrock, Claude": {
    model: { ...bedrock, ...claude, model: "us.anthropic.claude-sonnet-5-5" },
    format: anthropic,
    path: "/model/us.anthropic.claude-sonnet-5-5/invoke-with-response-stream",
    admits: isSignedForAws,
    keys: {
      anthropic_version: z.literal("bedrock-2023-05-31"),
      anthropic_beta: z.array(z.string()).refine((betas) => betas.includes(BETA)),
    },
    encode: asChunks,
    cost: 0.00033,
  },
  ...Object.fromEntries(
    Object.entries({
      "bedrock, Nova": [bedrock, isSignedForAws],
      "bedrock, Nova by key": [
        { provider: "bedrock", region: "eu-west-1", apiKey: "key" },
        has("authorization", "Bearer key"),
      ],
    } as const).map(([name, [signIn, admits]]) => [
      name,
      {
        model: {
          ...signIn,
          model: "amazon.nova-pro-v1:0",
          options: { additionalModelRequestFields: { top_k: 5 } },
        },
        format: converse,
        path: "/model/amazon.nova-pro-v1%3A0/converse-stream",
        admits,
        encode: asFrames,
        cost: 0.000112,
      },
    ]),
  ),
  "openai-compatible": {
    model: { provider: "openai-compatible", model: "qwen3", apiKey: "key", options: { top_k: 5 } },
    format: chat,
    path: "/chat/completions",
    admits: has("authorization", "Bearer key"),
    keys: { model: z.literal("qwen3") },
    cost: 0,
  },
};

const task = { role: "user" as const, text: "Check the database." };

test.each(Object.entries(hosts))("%s calls a tool, and answers from its result", async (_, host) => {
  const { format, encode } = host;
  const refusals: string[] = [];
  let count = 0;
  handle = (request, body, response) => {
    const isSecond = count++ > 0;
    const { error } = format.request(isSecond, host.keys ?? {}).safeParse(JSON.parse(body));
    const objections = [
      request.url !== host.path && `There is no ${request.url}.`,
      !host.admits(request, body) && "It is not signed in.",
      request.headers["x-team"] !== "platform" && "Its header is missing.",
      isSecond && !body.includes(`":${ID}}`) && "The number has changed.",
      error && z.prettifyError(error),
    ];
    refusals.push(...objections.filter((each) => typeof each === "string"));
    response.writeHead(200, {
      "content-type": encode ? "application/vnd.amazon.eventstream" : "text/event-stream",
    });
    for (const event of format.events(isSecond)) response.write((encode ?? asEvents)(event));
    response.end();
  };
  const step = stepper({
    ...host.model,
    baseUrl: url,
    headers: { "X-Team": "platform" },
    maxOutputTokens: 900,
  });

  const first = await step();
  expect(first).toMatchObject({ kind: "reply", usage: { inputTokens: 100, outputTokens: 10 } });
  const { id, name, input } = first.parts.at(-1);
  const replies = [{ id, name, text: "healthy" }];
  const second = await step({
    history: [task, { role: "assistant", parts: first.parts }, { role: "tool", replies }],
  });

  expect(refusals).toEqual([]);
  expect([name, input]).toEqual(["ops__lookup", { id: BigInt(ID) }]);
  expect(first.shown).toEqual(format === anthropic ? [NOTE] : []);
  expect(first.usage.cost).toBeCloseTo(host.cost, 9);
  expect(first.isUnpriced).toBe(host.cost === 0 || undefined);
  expect(second).toMatchObject({ kind: "reply", finishReason: "stop", shown: [ANSWER] });
});

test.each(Object.entries(hosts))("%s takes no key along a redirect", async (_, { model }) => {
  const paths: string[] = [];
  handle = (request, _body, response) => {
    paths.push(request.url!);
    response.writeHead(307, { location: `${url}/elsewhere` }).end();
  };

  const outcome = await stepper({ ...model, baseUrl: url })();

  expect(paths).toHaveLength(1);
  expect(outcome).toMatchObject({
    isLasting: true,
    message: expect.stringContaining(`redirects to ${url}/elsewhere`),
  });
});

test.each(["bedrock, Claude", "bedrock, Nova"])("%s is busy if its stream says so", async (name) => {
  handle = (_request, _body, response) => {
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    response.end(
      frame(
        "throttlingException",
        { message: "Too many tokens, please wait before trying again." },
        "exception",
      ),
    );
  };

  expect(await stepper({ ...hosts[name]!.model, baseUrl: url })()).toMatchObject({
    isBusy: true,
    message: expect.stringMatching(/: Too many tokens, please wait before trying again\.$/),
    usage: { inputTokens: 0 },
  });
});

test.each([
  ["vertex, Claude", "authorization"],
  ["bedrock, Nova", "x-amz-security-token"],
])("a token that %s quotes in a refusal is hidden", async (name, header) => {
  handle = ({ headers }, _body, response) =>
    response.writeHead(403).end(JSON.stringify({ message: `Not valid: ${headers[header] as string}` }));

  const { message } = await stepper({ ...hosts[name]!.model, baseUrl: url })();

  expect(message).toContain("refused the credentials: Not valid: [redacted:config.models].");
});

test.each([
  [googleCredentials("unknown"), "invalid_grant"],
  ['{"private_key": "cut off', "not the JSON text"],
])("Google credentials that do not work are named as the cause", async (credentials, cause) => {
  const { message } = await stepper({ ...vertex, ...pro, credentials, baseUrl: url })();

  expect(message).toMatch(new RegExp(`could not sign in: .*${cause}.*Check the credentials`));
});

test("a sign-in that never answers counts as silence", async () => {
  const step = stepper(
    { ...vertex, ...pro, credentials: googleCredentials("silent"), baseUrl: url },
    { stallTimeout: 100 },
  );

  expect(await step()).toMatchObject({ kind: "error", message: expect.stringContaining("silent") });
});

test("a gateway that does not know Claude's updates is asked without, from then on", async () => {
  const asked: boolean[] = [];
  handle = (_request, body, response) => {
    asked.push(body.includes("updates"));
    const error = {
      type: "invalid_request_error",
      message: "thinking.adaptive.display: Input should be 'omitted'",
    };
    if (asked.at(-1)) response.writeHead(400).end(JSON.stringify({ type: "error", error }));
    else response.end(anthropic.events(false).map(asEvents).join(""));
  };
  const step = stepper({ provider: "anthropic", ...claude, baseUrl: url });

  const outcomes = [await step(), await step()];

  expect(asked).toEqual([true, false, false]);
  // Without updates, a thinking block's text is reasoning.
  expect(outcomes).toMatchObject([
    { kind: "reply", shown: [] },
    { kind: "reply", shown: [] },
  ]);
});

test("options that the provider's library refuses are named as the cause", async () => {
  const step = stepper({ provider: "anthropic", ...claude, options: { effort: "some" }, baseUrl: url });

  expect(await step()).toMatchObject({
    isLasting: true,
    message: expect.stringMatching(/options: .*"low".*Check options/),
  });
});

test.each(Object.entries(hosts))("%s is sent an image, in its own format", async (_, host) => {
  const { format, encode } = host;
  let sent = "";
  handle = (_request, body, response) => {
    sent = body;
    response.writeHead(200, {
      "content-type": encode ? "application/vnd.amazon.eventstream" : "text/event-stream",
    });
    for (const event of format.events(true)) response.write((encode ?? asEvents)(event));
    response.end();
  };
  const { blobs, files } = storeOf({ "shot.png": PNG });
  const use = { id: "use", name: "ops__lookup" };
  const history: any = [
    task,
    { role: "assistant", parts: [{ type: "tool", ...use, input: {} }] },
    { role: "tool", replies: [{ ...use, text: "taken", files: ["shot.png"] }] },
  ];
  const data = PNG.toString("base64");
  const shapes = new Map<Format, object>([
    [anthropic, { type: "base64", media_type: "image/png", data }],
    [responses, { type: "input_image", image_url: `data:image/png;base64,${data}` }],
    [gemini, { inlineData: { mimeType: "image/png", data } }],
    [converse, { image: { format: "png", source: { bytes: data } } }],
    [chat, { image_url: { url: `data:image/png;base64,${data}` } }],
  ]);

  const outcome = await stepper({ ...host.model, baseUrl: url }, { blobs })({ history, files });

  expect(outcome).toMatchObject({ kind: "reply", shown: [ANSWER] });
  expect(sent).toContain(JSON.stringify(shapes.get(format)).slice(1, -1));
});
