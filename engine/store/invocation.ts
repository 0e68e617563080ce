// A call as the audit record and the API show it.
import { z } from "zod";
import { risks } from "../config.js";
import { callPeopleSchema } from "../rules/calls/call-people.js";

export const invocationSchema = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  task: z.string().optional(),
  server: z.string(),
  tool: z.string(),
  risk: z.enum(risks),
  as: z.string().optional().describe("Whose sign-in it carried: a user's id, or shared."),
  decision: z.enum(["allowed", "denied"]),
  reason: z.string().nullable(),
  certificate: z
    .object({
      id: z.string(),
      authority: z.enum(["initiator", "approval"]),
      request: z.string().optional(),
      by: z.array(z.string()).optional(),
    })
    .nullable(),
  outcome: z.string(),
  attempts: z.number(),
  ...callPeopleSchema.shape,
  argumentsDigest: z.string().describe("Keyed, so equal arguments match and none can be guessed."),
});

export type Invocation = z.infer<typeof invocationSchema>;
