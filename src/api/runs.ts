import { z } from "zod";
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
import { sources, taskStatuses } from "../../engine/rules/state.js";
import { accept } from "./problem.js";
import {
  type Api,
  type ApiParts,
  idempotencyHeaders,
  operation,
  readableRun,
  runParams as params,
} from "./route.js";
import { startBody, startRun } from "./start.js";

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

const deleteQuery = z.object({
  force: z
    .enum(["true", "false"])
    .optional()
    .describe("With true, also if the outcome of a write is still unknown."),
});

export function runRoutes(api: Api, parts: ApiParts): void {
  const { engine } = parts;

  api.post(
    "/runs",
    operation("startRun", "Start a run", {
      headers: idempotencyHeaders,
      body: startBody,
      response: { 201: runDetailSchema },
    }),
    async ({ actor, body, headers }, reply) => {
      const state = await startRun(parts, actor, body, headers["idempotency-key"]);
      return reply.code(201).header("location", `/api/runs/${state.id}`).send(detailOf(state));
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
    operation("deleteRun", "Delete a run that is finished or set aside", {
      params,
      querystring: deleteQuery,
      response: { 204: z.undefined() },
    }),
    async ({ actor, params: { id }, query }, reply) => {
      if (await engine.read(id)) await readableRun(engine, actor, id);
      const lacksOption = query.force === "true" ? undefined : "?force=true";
      accept(await engine.act(id, actor, { type: "delete", lacksOption }));
      return reply.code(204).send();
    },
  );
}
