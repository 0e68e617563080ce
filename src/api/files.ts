import { create as attachment } from "content-disposition";
import { z } from "zod";
import { Problem } from "./problem.js";
import { type Api, type ApiParts, operation, readableRun, runParams } from "./route.js";

const fileSchema = z.object({ name: z.string(), size: z.int(), mimeType: z.string() });

export function fileRoutes(api: Api, { engine, blobs }: ApiParts): void {
  api.get(
    "/runs/:id/files",
    operation("listFiles", "List a run's files", {
      params: runParams,
      response: { 200: z.object({ files: z.array(fileSchema) }) },
    }),
    async ({ actor, params: { id } }) => {
      const { files } = await readableRun(engine, actor, id);
      return {
        files: [...files.values()].flatMap(({ name, blob }) =>
          blob ? { name, size: blob.size, mimeType: blob.mimeType } : [],
        ),
      };
    },
  );

  api.get(
    "/runs/:id/files/:name",
    operation("getFile", "Download one of a run's files", {
      params: runParams.extend({ name: z.string() }),
      response: {
        200: {
          description: "The bytes, as stored.",
          content: { "application/octet-stream": { schema: z.unknown() } },
        },
      },
    }),
    async ({ actor, params: { id, name } }, reply) => {
      const blob = (await readableRun(engine, actor, id)).files.get(name)?.blob;
      if (!blob)
        throw new Problem(404, `The run has no such file. GET /api/runs/${id}/files lists those it has.`);
      // Never under its own type: people and models write these, and a browser must not run them.
      return reply
        .type("application/octet-stream")
        .header("content-length", blob.size)
        .header("content-disposition", attachment(name))
        .header("content-security-policy", "sandbox")
        .send(blobs.open(blob.id));
    },
  );
}
