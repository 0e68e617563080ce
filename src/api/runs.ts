import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { environmentsFor } from "../../engine/config.js";
import { invocationSchema } from "../../engine/store/invocation.js";
import { parseFilters, statusChoices } from "../../engine/queries/filters.js";
import {
  detailOf,
  runDetailSchema,
  runSummarySchema,
  summaryOf,
  taskDetailOf,
  taskSchema,
} from "../../engine/queries/shapes.js";
import { type RunState, sources, taskStatuses } from "../../engine/rules/state.js";
import { isPassing } from "../../engine/runtime/starting.js";
import { createRedactor } from "../../engine/secrets.js";
import { lookUpIn, withIds } from "../../engine/rules/lookups.js";
import { nobody } from "../../engine/workflow/cel-lookups.js";
import { checkInputs } from "../../engine/workflow/fields/fields.js";
import { channelId } from "../../engine/workflow/shapes.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { accept, Problem } from "./problem.js";
import {
  type Api,
  type ApiParts,
  idempotencyHeaders,
  operation,
  readableRun,
  runParams as params,
} from "./route.js";

const KEY_IS_USED = "This Idempotency-Key will always get this answer, so use a new one for the next try.";

const startBody = z.strictObject({
  workflow: z.string().min(1),
  inputs: z.record(z.string(), z.unknown()).nullish(),
  files: z
    .record(z.string(), z.string())
    .nullish()
    .describe("Text files by name, for inputs with `format: file` to name."),
  channel: channelId.nullish().describe("A Slack channel id, for a workflow with `audience: channel`."),
  environment: z.string().min(1).nullish(),
});

const filter = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

const listQuery = z.strictObject({
  workflow: filter("A workflow's name."),
  status: filter(`One of: ${statusChoices.join(", ")}.`),
  source: filter(`One of: ${sources.join(", ")}.`),
  tag: filter("One of the workflow's tags."),
  test: filter("true or false."),
  archived: filter("With true, the archived runs in place of the others."),
  cursor: filter("The `next` of the previous page."),
  limit: z.coerce.number().int().min(1).max(200).optional(),
});

const partsQuery = z.strictObject({
  status: z.enum(taskStatuses).optional(),
  cursor: z.string().regex(/^\d+$/).optional().describe("The `next` of the previous page."),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

export function runRoutes(api: Api, { engine }: ApiParts): void {
  const redactor = createRedactor(engine.config.secrets);

  api.post(
    "/runs",
    operation("startRun", "Start a run", {
      headers: idempotencyHeaders,
      body: startBody,
      response: { 201: runDetailSchema },
    }),
    async ({ actor, body, headers }, reply) => {
      const key = headers["idempotency-key"];
      const started = await engine.start({
        user: actor.id,
        source: "api",
        workflow: body.workflow,
        inputs: (body.inputs ?? {}) as JsonObject,
        texts: body.files ?? undefined,
        channel: body.channel ?? undefined,
        environment: body.environment ?? undefined,
        // The prefix keeps a caller's keys apart from those that Slack's starts and schedules use.
        key: key && `api/${key}`,
      });
      if (!started.ok && key && !isPassing(started))
        accept({ ...started, message: `${started.message} ${KEY_IS_USED}` });
      const { run, isRepeat } = accept(started);
      const state = await readableRun(engine, actor, run);
      if (isRepeat && !wasStartedBy(state, body)) {
        throw new Problem(
          422,
          "This Idempotency-Key was already used with a different body. Use a new key for a new run.",
        );
      }
      return reply.code(201).header("location", `/api/runs/${run}`).send(detailOf(state));
    },
  );

  api.get(
    "/runs",
    operation("listRuns", "List the runs that the caller may read, newest first", {
      querystring: listQuery,
      response: { 200: z.object({ runs: z.array(runSummarySchema), next: z.string().nullable() }) },
    }),
    async ({ actor, query: { cursor, limit, ...typed } }) => {
      const { filters } = accept(parseFilters(typed));
      await engine.projected();
      const { runs, next } = accept(await engine.queries.listRuns(actor, { ...filters, cursor, limit }));
      return { runs: runs.map(summaryOf), next: next ?? null };
    },
  );

  api.get(
    "/runs/:id",
    operation("getRun", "Get a run", { params, response: { 200: runDetailSchema } }),
    async ({ actor, params: { id } }) => detailOf(await readableRun(engine, actor, id)),
  );

  api.get(
    "/runs/:id/parts",
    operation("listParts", "List the tasks of a run's lists and inner workflows, oldest first", {
      params,
      querystring: partsQuery,
      response: { 200: z.object({ tasks: z.array(taskSchema), next: z.string().nullable() }) },
    }),
    async ({ actor, params: { id }, query: { status, cursor = "0", limit } }) => {
      // A run only ever adds tasks, so a place among them all stays the same from page to page.
      const rest = [...(await readableRun(engine, actor, id)).tasks.values()]
        .map((task, place) => ({ task, place }))
        .slice(Number(cursor))
        .filter(({ task }) => task.group.owner && task.status === (status ?? task.status));
      const tasks = rest.slice(0, limit).map(({ task }) => taskDetailOf(task));
      return { tasks, next: rest[limit]?.place.toString() ?? null };
    },
  );

  api.get(
    "/runs/:id/invocations",
    operation("listInvocations", "List a run's allowed and denied tool calls", {
      params,
      response: { 200: z.object({ invocations: z.array(invocationSchema) }) },
    }),
    async ({ actor, params: { id } }) => {
      await readableRun(engine, actor, id);
      return { invocations: await engine.queries.invocations(id) };
    },
  );

  api.post(
    "/runs/:id/cancel",
    operation("cancelRun", "Cancel a run", { params, response: { 200: runDetailSchema } }),
    async ({ actor, params: { id } }) => {
      await readableRun(engine, actor, id);
      accept(await engine.act(id, actor, { type: "cancel" }));
      return detailOf(await readableRun(engine, actor, id));
    },
  );

  api.delete(
    "/runs/:id",
    operation("deleteRun", "Delete a finished run", { params, response: { 204: z.undefined() } }),
    async ({ actor, params: { id } }, reply) => {
      await readableRun(engine, actor, id);
      accept(await engine.act(id, actor, { type: "delete" }));
      return reply.code(204).send();
    },
  );

  /** The run's own record is the memory of the key, so it holds the inputs as they were redacted. */
  function wasStartedBy(state: RunState, body: z.infer<typeof startBody>): boolean {
    const fields = state.workflow.inputs;
    const given = checkInputs(fields, redactor.json(body.inputs ?? {}));
    const inputs = withIds(fields, given, (lookup) => lookUpIn(state)(lookup) ?? nobody(lookup.name));
    const [defaultEnvironment] = environmentsFor(engine.config, state.workflow);
    const isSameName = (one: string, other: string): boolean =>
      one.toLowerCase() === other.trim().toLowerCase();
    return (
      isSameName(state.workflow.name, body.workflow) &&
      isSameName(state.environment.name, body.environment ?? defaultEnvironment?.name ?? "") &&
      state.startedIn === (body.channel ?? undefined) &&
      inputs.ok &&
      isDeepStrictEqual(inputs.values, state.inputs)
    );
  }
}
