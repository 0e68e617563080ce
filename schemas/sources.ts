import { z } from "zod";
import { testSchema } from "../engine/testing/schema.js";
import { workflowSchema } from "../engine/workflow/schema.js";
import { configSchema } from "../src/project/config-schema.js";

/** Draft 7 is the one that every editor reads. */
function forEditors(schema: z.ZodType, fillsVariables = false): object {
  return z.toJSONSchema(schema, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema }) {
      if (
        fillsVariables &&
        (jsonSchema.enum || jsonSchema.type === "integer" || jsonSchema.type === "number")
      ) {
        jsonSchema.anyOf = [
          { type: jsonSchema.type, enum: jsonSchema.enum },
          { type: "string", pattern: "\\$\\{\\{" },
        ];
        delete jsonSchema.type;
        delete jsonSchema.enum;
      }
    },
  });
}

export const jsonSchemas = {
  "config.json": forEditors(configSchema, true),
  "test.json": forEditors(testSchema),
  "workflow.json": forEditors(workflowSchema),
};
