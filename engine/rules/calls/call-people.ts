import { z } from "zod";
import type { Call } from "../state.js";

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
