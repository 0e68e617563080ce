// The people who stepped in when a call had no answer, as the API and the audit record name them.
import { z } from "zod";
import type { Call } from "../rules/state.js";

export const callPeopleSchema = z.object({
  sentAgainBy: z.array(z.string()).optional().describe("Who chose Send again, each time."),
  sentAnywayBy: z.array(z.string()).optional().describe("Who chose Send anyway, after a lost session."),
  vouchedBy: z.string().optional().describe("Who said what came of it. The tool itself gave no answer."),
});

export type CallPeople = z.infer<typeof callPeopleSchema>;

export const callPeopleOf = ({ sentAgainBy, sentAnywayBy, settledBy }: Call): CallPeople => ({
  ...(sentAgainBy && { sentAgainBy: sentAgainBy.map(({ id }) => id) }),
  ...(sentAnywayBy && { sentAnywayBy: sentAnywayBy.map(({ id }) => id) }),
  ...(settledBy && { vouchedBy: settledBy.id }),
});
