import { pick } from "es-toolkit/object";
import { z } from "zod";
import { iso } from "../../engine/queries/shapes.js";
import type { WorkerReport } from "../../engine/rules/commands.js";
import { approvalOf } from "../../engine/rules/lookup.js";
import { standingOfPermission } from "../../engine/rules/workers/permissions.js";
import { healthOf, type WorkerRecord } from "../../engine/workers/records.js";
import type { Held } from "../../engine/workers/workers.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { REPORT_LIMIT } from "./json.js";
import { accept } from "./problem.js";
import { type Api, type ApiParts, idempotencyHeaders, operation } from "./route.js";
import {
  CHANGES_LIMIT,
  type Claim,
  type Details,
  registration,
  reportBodies,
  type ReportName,
  type Standing,
  standing,
  type Worker,
  workerSchema,
} from "./worker-schemas.js";

/** A heartbeat's answer is also how a cancellation or a reply arrives, so it is never rarer than this. */
const LONGEST_BEAT = 3000;
const MOST_LISTED = 500;

const params = z.object({ id: z.string() });

const reports: Record<ReportName, { operationId: string; summary: string }> = {
  activity: { operationId: "reportActivity", summary: "Show progress in the run's thread" },
  listen: { operationId: "listen", summary: "Take the thread's replies without having asked, or stop" },
  permission: { operationId: "askPermission", summary: "Put a command or an edit to the task's approvers" },
  use: { operationId: "usePermission", summary: "Use up an approved permission, just before acting" },
  withdraw: { operationId: "withdrawPermission", summary: "Take back a request for permission" },
  changes: { operationId: "reportChanges", summary: "Give the branch and the diff for the task's output" },
  ask: { operationId: "askParticipants", summary: "Ask the run's participants a question" },
  received: { operationId: "confirmReply", summary: "Confirm a reply, so that it is not repeated" },
  complete: { operationId: "completeClaim", summary: "Complete the task" },
  fail: { operationId: "failClaim", summary: "Fail the task" },
  release: { operationId: "releaseClaim", summary: "Give the task back for any worker to start afresh" },
  reclaim: { operationId: "reclaim", summary: "Take up a claim that went stale" },
};

export function workerRoutes(api: Api, { engine, workers }: ApiParts): void {
  const { config } = engine;
  const standingOf = (held: Held | undefined): Standing => ({
    claim: held ? claimOf(held, engine.isPaused) : null,
  });
  const shown = (worker: WorkerRecord): Worker => {
    const { _id: id, name, pool, user, capabilities, isDraining: draining = false } = worker;
    const { health, seenAt } = healthOf(worker, config);
    const heartbeatMs = Math.ceil(Math.min(config.limits.workerTimeout / 4, LONGEST_BEAT));
    return { id, name, pool, user, capabilities, health, draining, seenAt: iso(seenAt), heartbeatMs };
  };

  api.post(
    "/workers",
    operation("registerWorker", "Register a worker in a pool", {
      body: registration,
      response: { 201: workerSchema },
    }),
    async ({ actor, body }, reply) =>
      reply.code(201).send(shown(accept(await workers.register(actor, body)).worker)),
  );

  api.get(
    "/workers",
    operation("listWorkers", "List the caller's workers, or for an admin everyone's", {
      response: { 200: z.object({ workers: z.array(workerSchema) }) },
    }),
    async ({ actor }) => ({ workers: (await workers.list(actor, MOST_LISTED)).map(shown) }),
  );

  api.delete(
    "/workers/:id",
    operation("signOff", "Sign a worker off", { params, response: { 204: z.undefined() } }),
    async ({ actor, params: { id } }, reply) => {
      await workers.signOff(accept(await workers.hear(actor, id)));
      return reply.code(204).send();
    },
  );

  api.post(
    "/workers/:id/drain",
    operation("drainWorker", "Give a worker no new task, or take that back", {
      params,
      body: z.strictObject({ on: z.boolean() }),
      response: { 200: workerSchema },
    }),
    async ({ actor, params: { id }, body }) => shown(accept(await workers.drain(actor, id, body.on)).worker),
  );

  api.post(
    "/workers/:id/heartbeat",
    operation("sendHeartbeat", "Keep the worker's claim, and learn its state", {
      params,
      response: { 200: standing },
    }),
    async ({ actor, params: { id } }) =>
      standingOf(await workers.held(accept(await workers.hear(actor, id)).worker)),
  );

  api.post(
    "/workers/:id/claims",
    operation("claimTask", "Claim the oldest task that it can do, unless it still holds one", {
      params,
      response: { 200: standing },
    }),
    async ({ actor, params: { id } }) =>
      standingOf(await workers.claim(accept(await workers.hear(actor, id)))),
  );

  for (const type of Object.keys(reports) as ReportName[]) {
    api.post(
      `/workers/:id/claims/:claim/${type}`,
      {
        bodyLimit: type === "changes" ? CHANGES_LIMIT : REPORT_LIMIT,
        // Those that need no field need no body.
        preValidation: async (request) => void (request.body ??= {}),
        schema: {
          ...reports[type],
          params: params.extend({ claim: z.string() }),
          headers: idempotencyHeaders,
          body: reportBodies[type],
          response: { 200: standing },
        },
      },
      async ({ actor, params: { id, claim }, body, headers }) => {
        const caller = accept(await workers.hear(actor, id));
        const { details } = body as { details?: Details };
        const facts = details && pick(details, ["tokens", "cost", "links", "session"]);
        const report = { ...body, type, claim, facts, details: details && labelled(details) };
        const { held } = accept(
          await workers.report(caller, report as WorkerReport, headers["idempotency-key"]),
        );
        return standingOf(held);
      },
    );
  }
}

function claimOf({ id, state, work }: Held, isPaused: boolean): Claim {
  const { task = "", prompt, continues } = work;
  const reply = work.reply && { ...work.reply, from: work.reply.from.name };
  const permissions = work.permissions?.map((permission) => {
    const { kind: outcome, by, text: comment } = approvalOf(state, permission.request).outcome ?? {};
    const stands = standingOfPermission(state, work, permission, isPaused);
    return { id: permission.id, state: stands, outcome, by: by?.name, comment };
  });
  const about = { run: state.id, workflow: state.workflow.name, context: state.context };
  return { id, ...about, task, prompt, state: work.state, reply, continues, permissions };
}

/** As Details shows them. */
function labelled({ tokens, folder, links, reopen }: Details): JsonObject {
  return {
    ...(tokens && { Tokens: `${tokens.input} in, ${tokens.output} out` }),
    ...(folder && { "Working folder": folder }),
    ...(links && { Links: links.join(" ") }),
    ...(reopen && { "Reopen with": reopen }),
  };
}
