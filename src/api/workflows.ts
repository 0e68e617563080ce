import { z } from "zod";
import { workflowsFor } from "../../engine/queries/startable.js";
import { type Api, type ApiParts, operation } from "./route.js";

const workflowSchema = z.object({
  name: z.string(),
  description: z.string(),
  inputs: z.record(z.string(), z.unknown()).describe("By name, each as its JSON Schema."),
});

export function workflowRoutes(api: Api, { engine }: ApiParts): void {
  api.get(
    "/workflows",
    operation("listWorkflows", "List the workflows that the caller may start", {
      response: { 200: z.object({ workflows: z.array(workflowSchema) }) },
    }),
    async ({ actor }) => ({
      workflows: (await workflowsFor(engine.library, actor)).map(({ name, description, inputs }) => ({
        name,
        description,
        inputs,
      })),
    }),
  );
}
