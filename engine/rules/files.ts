import { type Checked, mapFormat } from "../workflow/fields/fields.js";
import { quoted } from "../workflow/suggest.js";
import type { JsonObject } from "../workflow/types.js";
import { accepted, type Attachment, type Result } from "./commands.js";
import type { Decision } from "./decision.js";
import type { Facts } from "./facts.js";
import type { Person } from "./people.js";
import type { Blob, RunFile, RunState } from "./state.js";

const megabytes = (bytes: number): string =>
  bytes < 1e5 ? `${bytes} bytes` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;

export const firstFilesOf = ({ files }: RunState): RunFile[] =>
  [...files.values()].filter(({ isFromStart }) => isFromStart);

/** Files are only ever added, so a taken name becomes `report (2).csv`. */
function freeName(isTaken: (name: string) => boolean, wanted: string): string {
  const name =
    wanted
      .replace(/[/\\\p{Cc}\p{Cf}]/gu, "_")
      .trim()
      .replace(/^\.+$/, "")
      .slice(-200) || "file";
  const dot = name.lastIndexOf(".");
  const [stem, extension] = dot > 0 ? [name.slice(0, dot), name.slice(dot)] : [name, ""];
  let free = name;
  for (let copy = 2; isTaken(free); copy++) free = `${stem} (${copy})${extension}`;
  return free;
}

export function objectionToFile(
  { state, facts: { limits } }: { state: Pick<RunState, "files">; facts: Facts },
  name: string,
  size: number,
): string | undefined {
  if (size > limits.fileSize) {
    return `"${name}" is ${megabytes(size)}, over the limit of ${megabytes(limits.fileSize)} for one file (limits.fileSize). Send a smaller one.`;
  }
  const kept = [...state.files.values()].filter(({ status }) => status !== "failed");
  const stored = kept.reduce((sum, file) => sum + file.size, 0);
  if (stored + size <= limits.runFileSize) return undefined;
  return `"${name}" would take this run's files over their limit of ${megabytes(limits.runFileSize)} (limits.runFileSize). Start a new run for it.`;
}

/** Returns the name that the file got. */
export function addFile(
  decision: Decision,
  {
    name: wanted,
    blob,
    tool,
    call,
    overflowOf,
  }: { blob: Blob } & Pick<RunFile, "name" | "tool" | "call" | "overflowOf">,
  place: { session?: string; task?: string },
): string {
  const name = freeName((taken) => decision.state.files.has(taken), wanted);
  const file = {
    name,
    size: blob.size,
    status: "stored",
    blob,
    ...(tool && { tool, call }),
    ...(overflowOf && { overflowOf }),
  } as const;
  decision.emit({ type: "run_file_added", file, session: place.session, task: place.task });
  return name;
}

export function attach(
  decision: Decision,
  attachments: Attachment[],
  from: Person,
): { names: string[]; objections: string[] } {
  const [names, objections]: [string[], string[]] = [[], []];
  for (const { name: wanted, size, source, blob, sharedBy } of attachments) {
    const objection = objectionToFile(decision, wanted, size);
    const name = freeName((taken) => decision.state.files.has(taken), wanted);
    if (objection) objections.push(objection);
    // One that is refused is on record too, so that the agent hears of it.
    const file = objection
      ? ({ status: "failed", error: objection } as const)
      : ({ status: blob ? "stored" : "fetching", blob } as const);
    decision.emit({
      type: "run_file_added",
      file: { name, size, from, source, ...(sharedBy && { sharedBy }), ...file },
    });
    names.push(name);
  }
  return { names, objections };
}

/**
 * Gives the attachments the names that they will have in the run, and puts those in the `format: file` fields.
 * Two uploads may have one name, so they go to the fields in order.
 */
export function withUploads(
  run: { state: Pick<RunState, "files">; facts: Facts },
  fields: JsonObject,
  given: JsonObject,
  uploads: Attachment[],
): Checked & { attachments: Attachment[] } {
  const { files } = run.state;
  const named = new Map<Attachment, string>();
  const errors = new Map<string, string>();
  const isTaken = (name: string): boolean => files.has(name) || [...named.values()].includes(name);
  for (const upload of uploads) named.set(upload, freeName(isTaken, upload.name));
  const used = new Set<Attachment>();
  const values = mapFormat(fields, given, "file", (name, field) => {
    const alike = uploads.filter((upload) => upload.name === name);
    const upload = alike.find((one) => !used.has(one)) ?? alike[0];
    const objection = upload
      ? objectionToFile(run, name, upload.size)
      : !files.has(name) && `No file named ${quoted(name)} came with it. Upload one.`;
    if (objection) errors.set(field, `cannot be used. ${objection}`);
    if (upload) used.add(upload);
    return (upload && named.get(upload)) ?? name;
  });
  const attachments = [...named].map(([upload, name]) => ({ ...upload, name }));
  return errors.size
    ? { ok: false, errors: Object.fromEntries(errors), attachments }
    : { ok: true, values, attachments };
}

/** Holds the work while one of these files is on its way from Slack. */
export function awaitsFiles(decision: Decision, names: string[]): boolean {
  const isWaiting = names.some((name) => decision.state.files.get(name)?.status === "fetching");
  if (isWaiting) decision.holdFor("slack");
  return isWaiting;
}

export function takeFetched(
  decision: Decision,
  name: string,
  blob?: Blob,
  error = "Slack did not send it.",
): Result {
  if (decision.state.files.get(name)?.status !== "fetching") return accepted;
  decision.emit({ type: "run_file_fetched", name, ...(blob ? { blob } : { error }) });
  if (!blob) decision.emit({ type: "run_noticed", text: `"${name}" could not be stored. ${error}` });
  return accepted;
}
