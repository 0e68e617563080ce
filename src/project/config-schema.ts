import { z } from "zod";
import { providers, risks, schemes } from "../../engine/config.js";
import { operationOf } from "../../engine/tools/http/operations.js";
import { anyValues, count, named, people, text, time, timeZone, user } from "../../engine/workflow/shapes.js";
import { parseDuration } from "../../engine/workflow/time.js";
import { roles } from "../../engine/workflow/types.js";

// threadrun.yml as it is written. The descriptions are what editors show.

const duration = time(parseDuration)
  .refine((ms) => ms > 0, "is zero. Give it a longer duration.")
  .describe("A duration, such as 90s, 15m or 2 days.");

const sizePattern = /^(\d+(?:\.\d+)?)\s?([kmg]?)i?b$/i;
const size = text
  .refine(
    (typed) => sizePattern.test(typed),
    "is not a size. Write a number and a unit, such as 500KB, 20MB or 1GB.",
  )
  .transform((typed) => {
    const [, amount, prefix] = sizePattern.exec(typed.toLowerCase()) ?? [];
    return Math.round(Number(amount) * 1024 ** ["", "k", "m", "g"].indexOf(prefix ?? ""));
  });

const address = text.refine(
  (typed) => /^https?:\/\//i.test(typed) && URL.canParse(typed),
  "is not a web address. Start it with https:// or http://.",
);
const credential = text.regex(/^[ -~]*$/, "holds a character that no key has. Copy the key again.");
const headers = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header name. Remove spaces and colons."),
  z.string().regex(/^[\t -~]*$/, "holds a line break or a character that a header cannot carry. Remove it."),
);
/** It becomes a part of the address that credentials are sent to. */
const cloudName = text.regex(
  /^[\w-]+$/,
  "may hold only letters, digits and hyphens. Copy it from the cloud's console.",
);
const price = z.number().min(0);
const command = text
  .overwrite((typed) => `/${typed.replace(/^\//, "").toLowerCase()}`)
  .refine(
    (typed) => /^\/[\p{L}\p{N}_-]{1,31}$/u.test(typed),
    "is not a slash command. Write one word, such as /run.",
  );

const maxConcurrent = count.describe(
  "The most requests that one process gives it at once. Others wait their turn.",
);

// An environment gives only the keys that differ, so which keys are required is checked after merging.
const model = z
  .strictObject({
    provider: z.enum(providers),
    model: text.describe("The provider's name for the model."),
    apiKey: credential,
    baseUrl: address,
    headers,
    region: cloudName.describe("For bedrock, such as us-east-1. For vertex, global unless set."),
    defaultCredentials: z.boolean().describe("For bedrock and vertex: use the machine's own identity."),
    accessKeyId: credential.describe("For bedrock."),
    secretAccessKey: credential.describe("For bedrock."),
    sessionToken: credential.describe("For bedrock."),
    project: cloudName.describe("For vertex: the id of the Google Cloud project."),
    credentials: text.describe("For vertex: the JSON text of a credentials file."),
    contextTokens: count.describe("The size of its context, if it is not a well-known model."),
    images: z.boolean().describe("Set it to false, and the model is sent no images."),
    maxOutputTokens: count.describe("The most that one reply may take, reasoning included."),
    maxConcurrent,
    options: anyValues.describe("The provider's own settings, such as effort or reasoningEffort."),
    price: z
      .strictObject({
        input: price,
        output: price,
        cacheRead: price.optional(),
        cacheWrite: price.optional(),
      })
      .describe("USD per million tokens, in place of the list price."),
  })
  .partial()
  .meta({ id: "model" });

const idempotent = z.array(text).describe("Tools that do no harm if called twice.");

const signedAs = z
  .enum(["person", "shared"])
  .describe("person: each run has its initiator's own sign-in. shared: one for all runs.");

const authSettings = z
  .strictObject({
    as: signedAs,
    grant: z
      .enum(["authorization_code", "client_credentials"])
      .describe("With client_credentials Threadrun signs in by itself, and needs nobody."),
    clientId: text.describe("For a provider where Threadrun was registered by hand."),
    clientSecret: text,
    privateKey: text.describe("In place of clientSecret: a PKCS #8 key that signs a JWT."),
    algorithm: z.enum(["RS256", "PS256", "ES256", "ES384"]).describe("For privateKey. RS256 unless set."),
    scopes: z.union([z.array(text), text]).describe("In place of those that the server names."),
    issuer: address.describe("The provider, in place of the one that the server names."),
    authorizationUrl: address.describe("With tokenUrl, for a provider that publishes no metadata."),
    tokenUrl: address,
  })
  .partial();
export const authKeys = Object.keys(authSettings.shape);
const auth = z
  .union([signedAs, authSettings])
  .meta({ id: "auth", description: "How to sign in to it, with OAuth." });

const server = z
  .strictObject({
    type: z
      .enum(["stdio", "http", "streamable-http", "sse"])
      .describe("Seldom needed: command or url decides, and an SSE server is recognised."),
    disabled: z.boolean().describe("Whether the server is left out."),
    command: text,
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()).describe("All that the server gets of the environment."),
    cwd: text,
    url: address,
    headers,
    auth,
    risk: z.record(z.string(), z.enum(risks)).describe("By tool; overrides the server's annotations."),
    session: z
      .enum(["run", "shared"])
      .describe(
        "run, the default, gives each run a session of its own. shared is for a server that keeps no state.",
      ),
    idempotent,
    maxConcurrent,
  })
  .partial()
  .meta({ id: "server" });

export const serverKeys = Object.keys(server.shape);

const httpServer = z
  .strictObject({
    url: address
      .refine(
        (typed) => !/^[^/]*\/\/[^/?#]*@/.test(typed),
        "holds a user name. Send credentials in an Authorization header, under headers.",
      )
      .describe("The address that the tools' paths start from."),
    headers,
    auth,
    openapi: text.describe("A file in the project. Each operationId in it is a tool, with its schema."),
    tools: z
      .record(
        z.string().regex(/^[^\s$]+$/, "is not a tool's name. Use one word, such as get_account."),
        text.refine(operationOf, "is not a method and a path. Write it like GET /accounts/{id}."),
      )
      .describe("By name: a method and a path, such as GET /accounts/{id}."),
    risk: z.record(z.string(), z.enum(risks)).describe("By tool; overrides what its method says."),
    idempotent,
    maxConcurrent,
  })
  .partial()
  .meta({ id: "httpServer" });

const webhook = z.strictObject({
  as: user.describe("The user whose rights its runs have."),
  verify: z
    .strictObject({
      bearer: credential.describe("The token in the Authorization header, as Alertmanager sends it."),
      github: text.describe("The secret of a GitHub webhook."),
      pagerduty: text.describe("The secret of a PagerDuty webhook subscription."),
      standard: text
        .regex(
          /^((whsec_)?[A-Za-z\d+/]{16,}=*|UNSET_\d+)$/,
          "is not a Standard Webhooks secret. Copy it whole, with whsec_.",
        )
        .describe("The secret of a sender that follows Standard Webhooks."),
    })
    .partial()
    .transform((written, context) => {
      const [only, other] = schemes.flatMap((scheme) =>
        written[scheme] ? { scheme, secret: written[scheme] } : [],
      );
      if (only && !other) return only;
      context.addIssue(`needs exactly one of ${schemes.join(", ")}, with the secret that the sender has.`);
      return z.NEVER;
    }),
});

const serversLike = <Entry extends z.ZodType>(entry: Entry): z.ZodDefault<z.ZodRecord<z.ZodString, Entry>> =>
  named(entry)
    .refine((servers) => !servers.threadrun, {
      path: ["threadrun"],
      error: "is the name of Threadrun's own server. Choose another.",
    })
    .default({});

const connections = {
  models: named(model).default({}),
  mcpServers: serversLike(server),
  httpServers: serversLike(httpServer),
};

export const configSchema = z
  .strictObject({
    $schema: z.string().optional(),
    ...connections,
    mcpFile: text.optional().describe("Another client's file of MCP servers, such as .mcp.json."),
    groups: named(z.array(user)).default({}).describe("For workspaces without user groups."),
    roles: z.strictObject(Object.fromEntries(roles.map((role) => [role, people.optional()]))).default({}),
    environments: named(z.strictObject({ vars: anyValues.default({}), ...connections }))
      .default({})
      .describe("The first is the default."),
    api: z
      .strictObject({ tokens: z.array(z.strictObject({ user, token: credential })).default([]) })
      .prefault({}),
    webhooks: named(webhook).default({}).describe("Each takes events at POST /hooks/NAME."),
    workerPools: named(people).default({}).describe("Whose tokens may claim each pool's tasks."),
    slack: z
      .strictObject({ runCommand: command.default("/run"), runsCommand: command.default("/runs") })
      .refine(
        ({ runCommand, runsCommand }) => runCommand !== runsCommand,
        "gives both commands one name. Rename one.",
      )
      .prefault({}),
    publicUrl: address
      .optional()
      .describe("Where browsers reach Threadrun, for the page that ends a sign-in."),
    timezone: timeZone.default("UTC"),
    limits: z
      .strictObject({
        callApprovalExpiry: duration.prefault("5m"),
        elicitationExpiry: duration.prefault("15m"),
        processTimeout: duration.prefault("15s").describe("Silence after which another process takes over."),
        workerTimeout: duration.prefault("60s"),
        activeRuns: count.default(200).describe("How many runs may work before others queue."),
        sessionsPerRun: count.default(4),
        serverSessions: count.default(50).describe("Runs' own sessions, for each MCP server and process."),
        fileSize: size.prefault("20MB"),
        runFileSize: size.prefault("200MB"),
        startsPerMinute: count.default(600).describe("For each person."),
        eventsPerMinute: count.default(6000).describe("For each webhook and process."),
        dailyCost: z.number().positive().optional().describe("USD."),
        retention: duration.optional().describe("How long finished runs are kept."),
      })
      .prefault({}),
  })
  .meta({ title: "threadrun.yml" });

export type WrittenConfig = z.output<typeof configSchema>;
export type WrittenModel = z.output<typeof model>;
export type WrittenHttpServer = z.output<typeof httpServer>;
export type WrittenServer = z.output<typeof server>;
