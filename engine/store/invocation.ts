// A call as the audit record and the API show it.
import { z } from "zod";
import { risks } from "../config.js";
import type { Call } from "../rules/state.js";

/** The people who stepped in when it had no answer, or the read that spared them that. */
export const callPeopleSchema = z.object({
  sentAgainBy: z.array(z.string()).optional().describe("Who chose Send again, each time."),
  sentAnywayBy: z.array(z.string()).optional().describe("Who chose Send anyway, after a lost session."),
  vouchedBy: z.string().optional().describe("Who said what came of it. The tool itself gave no answer."),
  verifiedBy: z
    .string()
    .optional()
    .describe("The id of the read which showed that it happened. The tool itself gave no answer."),
});

export type CallPeople = z.infer<typeof callPeopleSchema>;

export const callPeopleOf = ({
  sentAgainBy,
  sentAnywayBy,
  settledBy,
  isVerified,
  evidence,
}: Call): CallPeople => ({
  ...(sentAgainBy && { sentAgainBy: sentAgainBy.map(({ id }) => id) }),
  ...(sentAnywayBy && { sentAnywayBy: sentAnywayBy.map(({ id }) => id) }),
  ...(settledBy && { vouchedBy: settledBy.id }),
  ...(isVerified && { verifiedBy: evidence }),
});

export const invocationSchema = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  task: z.string().optional(),
  server: z.string(),
  tool: z.string(),
  risk: z.enum(risks),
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
