import { z } from "zod";
import { risks } from "../config.js";
import type { Engine } from "../engine.js";
import type { ChangeRecord } from "../library/records.js";
import { type Database, ofRun } from "../store/database.js";
import type { AuditRecord, InvocationRecord } from "../store/records.js";
import { callPeopleSchema } from "../store/call-people.js";
import { iso } from "./shapes.js";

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

/** Every allowed and denied call of a run that `readRun` gave, in order. */
export async function invocationsOf(engine: Engine, run: string): Promise<Invocation[]> {
  await engine.projected();
  const records = await engine.database.audit
    .find({ _id: ofRun(run), type: "invocation" })
    .lean<InvocationRecord[]>();
  return records
    .sort((one, other) => one.at - other.at || one._id.localeCompare(other._id, "en", { numeric: true }))
    .map((record) => invocationSchema.parse({ ...record, id: record._id, at: iso(record.at) }));
}

export type AuditRow = AuditRecord | ChangeRecord;

export interface AuditFilters {
  run?: string;
  workflow?: string;
  type?: AuditRow["type"];
  /** A Slack id: what this person started, decided or gave the authority for. */
  user?: string;
  since?: number;
  until?: number;
}

const personFields = ["initiator", "by", "certificate.by", ...Object.keys(callPeopleSchema.shape)];

/** The audit record, oldest first, a batch at a time. */
export async function* auditRecords(database: Database, filters: AuditFilters): AsyncGenerator<AuditRow> {
  const { run, workflow, type, user, since = 0, until = Infinity } = filters;
  const records = database.audit.collection
    .find<AuditRow>({
      at: { $gte: since, $lt: until },
      ...(run && { _id: ofRun(run) as never }),
      ...(type && { type }),
      ...(user && { $or: personFields.map((field) => ({ [field]: user })) }),
    })
    .sort({ at: 1 });
  for await (const record of records) {
    if (!workflow || record.workflow.toLowerCase() === workflow.toLowerCase()) yield record;
  }
}
