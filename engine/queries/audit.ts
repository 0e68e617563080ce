import type { ChangeRecord } from "../library/records.js";
import type { SignInRecord } from "../sign-in/sign-ins.js";
import { type Database, ofRun } from "../store/database.js";
import type { AuditRecord, InvocationRecord } from "../store/records.js";
import { callPeopleSchema } from "../rules/calls/call-people.js";
import { type Invocation, invocationSchema } from "../store/invocation.js";
import { iso } from "./shapes.js";

/** Every allowed and denied call of a run, in order, as far as it is projected. */
export async function invocationsOf(database: Database, run: string): Promise<Invocation[]> {
  const records = await database.audit
    .find({ _id: ofRun(run), type: "invocation" })
    .lean<InvocationRecord[]>();
  return records
    .sort((one, other) => one.at - other.at || one._id.localeCompare(other._id, "en", { numeric: true }))
    .map((record) => invocationSchema.parse({ ...record, id: record._id, at: iso(record.at) }));
}

export type AuditRow = AuditRecord | ChangeRecord | SignInRecord;

export interface AuditFilters {
  run?: string;
  workflow?: string;
  type?: AuditRow["type"];
  /** A Slack id: what this person started, decided or gave the authority for. */
  user?: string;
  since?: number;
  until?: number;
}

const personFields = [
  "initiator",
  "for",
  "as",
  "by",
  "certificate.by",
  ...Object.keys(callPeopleSchema.shape),
];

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
    const name = record.type === "sign_in" ? undefined : record.workflow;
    if (!workflow || name?.toLowerCase() === workflow.toLowerCase()) yield record;
  }
}
