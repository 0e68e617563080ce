import { stringify } from "csv-stringify/sync";
import { type AuditFilters, type AuditRow, auditRecords } from "../../engine/queries/audit.js";
import { iso } from "../../engine/queries/shapes.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import { parseDuration, parseMoment, TimeError } from "../../engine/workflow/time.js";
import { UsageError } from "./usage-error.js";
import { withEngine } from "./offline.js";
import { print } from "./output.js";

type Typed = Partial<Record<keyof AuditFilters, string>>;

const types = ["decision", "invocation", "workflow", "sign_in"] as const;

const columns = [
  "at",
  "type",
  "run",
  "workflow",
  "version",
  "test",
  "task",
  "initiator",
  "decision",
  "by",
  "request",
  "kind",
  "comment",
  "to",
  "permits",
  "server",
  "tool",
  "risk",
  "reason",
  "certificate",
  "authority",
  "outcome",
  "attempts",
  "argumentsDigest",
  "id",
  "sentAgainBy",
  "sentAnywayBy",
  "vouchedBy",
  "verifiedBy",
  "for",
  "askedBy",
  "as",
];

export function runAuditExport({
  dir,
  format,
  ...typed
}: Typed & { dir: string; format: "jsonl" | "csv" }): Promise<number> {
  return withEngine(dir, async ({ database, config }) => {
    const records = auditRecords(database, filtersOf(typed, config.timezone));
    await print(format === "csv" ? csvLines(records) : jsonLines(records));
    return 0;
  });
}

function entryOf(record: AuditRow): object {
  const { _id, position, at, isTest, ...rest } = { position: 0, isTest: false, ...record };
  return { id: _id, at: iso(at), ...rest, test: isTest };
}

async function* jsonLines(records: AsyncIterable<AuditRow>): AsyncGenerator<string> {
  for await (const record of records) yield `${stringifyJson(entryOf(record))}\n`;
}

async function* csvLines(records: AsyncIterable<AuditRow>): AsyncGenerator<string> {
  // Without the byte order mark, Excel reads the file in the machine's legacy encoding.
  yield stringify([columns], { bom: true });
  // Every text is quoted, so that a spreadsheet which splits at semicolons finds no formula behind one.
  const options = {
    columns,
    escape_formulas: true,
    quoted_string: true,
    cast: { boolean: String, string: (text: string) => text.trim() },
  };
  for await (const record of records)
    yield stringify([{ ...entryOf(record), ...flatCells(record) }], options);
}

function flatCells(record: AuditRow): Record<string, string | undefined> {
  if (record.type === "workflow" || record.type === "sign_in") return {};
  if (record.type === "decision") {
    const permits = record.permits?.map(({ tool, argumentsDigest }) => `${tool}:${argumentsDigest}`);
    return { to: record.to?.join(" "), askedBy: record.askedBy?.join(" "), permits: permits?.join(" ") };
  }
  const { id, authority, request, by } = record.certificate ?? {};
  return {
    certificate: id,
    authority,
    request,
    by: by?.join(" "),
    sentAgainBy: record.sentAgainBy?.join(" "),
    sentAnywayBy: record.sentAnywayBy?.join(" "),
  };
}

function filtersOf(typed: Typed, zone: string): AuditFilters {
  const type = types.find((known) => known === typed.type?.toLowerCase().replace(/s$/, ""));
  if (typed.type && !type)
    throw new UsageError(
      `${quoted(typed.type)} is no value for --type. ${suggestion(typed.type, types, "")}`,
    );
  const user = typed.user?.trim();
  if (user?.includes("@"))
    throw new UsageError("The audit record names people by Slack id. Give --user an id such as U012ABCDEF.");
  const [since, until] = [timeOf("--since", typed.since, zone), timeOf("--until", typed.until, zone)];
  if (since !== undefined && since >= Math.min(until ?? Infinity, Date.now())) {
    throw new UsageError(
      `--since is ${iso(since)}, which leaves no time to export. Give an earlier date, or a duration such as 7d.`,
    );
  }
  return { run: typed.run?.trim(), workflow: typed.workflow?.trim(), type, user, since, until };
}

/** A moment, or a duration that counts back from now. */
function timeOf(flag: string, text: string | undefined, zone: string): number | undefined {
  if (text === undefined) return undefined;
  const now = Date.now();
  const problems = [];
  for (const read of [() => now - parseDuration(text), () => parseMoment(text, now, zone)]) {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof TimeError)) throw error;
      problems.push(error.message);
    }
  }
  throw new UsageError(`${flag}: ${problems.at(-1)} A duration such as 7d counts back from now.`);
}
