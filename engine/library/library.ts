import { setImmediate as nextTurn } from "node:timers/promises";
import { EventEmitter } from "node:events";
import mongoose, { type Model } from "mongoose";
import type { Library, Published } from "../ports.js";
import type { Refusal } from "../rules/commands.js";
import { DUPLICATE_KEY } from "../store/bulk.js";
import { collectionOf, type Database, modelOf } from "../store/database.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import type { Workflow } from "../workflow/types.js";
import {
  type ChangeRecord,
  keyOf,
  type PastVersionRecord,
  type VersionRecord,
  type WorkflowRecord,
} from "./records.js";

export interface WorkflowFile {
  /** From the project folder, such as "workflows/deploy.yml". */
  file: string;
  text: string;
  workflow: Workflow;
}

/** Gives the record as it should be, or the same object to leave it alone. It may run more than once. */
export type Change = (record: WorkflowRecord) => WorkflowRecord | Refusal;

/** Who makes a change, and which version if it is a restoring. */
export interface Cause {
  by?: string;
  restored?: number;
}

const versionOnly = { projection: { "latest.number": 1 } };

/** A checkout on another system must not count as a change. */
export const tidy = (text: string): string => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");

export function withVersion(
  record: WorkflowRecord,
  text: string,
  workflow: Workflow,
  by?: VersionRecord["by"],
): WorkflowRecord {
  const number = (record.latest?.number ?? 0) + 1;
  const latest = { number, text, workflow: stringifyJson(workflow), at: Date.now(), by };
  const draft = record.draft?.text === text ? undefined : record.draft;
  return { ...record, name: workflow.name, isActive: true, latest, draft };
}

/** Every workflow's versions and draft. */
export class WorkflowLibrary implements Library {
  /** "changed" follows each change that this process makes. */
  readonly events = new EventEmitter<{ changed: [record: WorkflowRecord] }>();
  private readonly model: Model<WorkflowRecord>;
  private readonly workflows: mongoose.mongo.Collection<WorkflowRecord>;
  private readonly aboutToAsk = new Map<string, Promise<Published | undefined>>();
  private readonly past: Model<PastVersionRecord>;
  private readonly audit: mongoose.mongo.Collection<ChangeRecord>;
  private readonly parsed = new Map<string, Published>();

  private constructor({ connection }: Database) {
    this.audit = connection.collection<ChangeRecord>("audit");
    this.model = modelOf(connection, "workflows", [[{ formerKeys: 1 }]]);
    this.workflows = collectionOf(this.model);
    this.past = modelOf(connection, "versions", [[{ key: 1, number: -1 }]]);
  }

  static async open(database: Database): Promise<WorkflowLibrary> {
    const library = new WorkflowLibrary(database);
    await Promise.all([library.model.init(), library.past.init()]);
    return library;
  }

  /** Starts that arrive together share one query, and it is sent after all of them, so none sees an old version. */
  current(name: string): Promise<Published | undefined> {
    const key = keyOf(name);
    const asked =
      this.aboutToAsk.get(key) ??
      nextTurn().then(async () => {
        this.aboutToAsk.delete(key);
        const found = await this.workflows.findOne({ _id: key, isActive: true }, versionOnly);
        return found ? this.published(found) : undefined;
      });
    this.aboutToAsk.set(key, asked);
    return asked;
  }

  async active(): Promise<Published[]> {
    const found = await this.workflows.find({ isActive: true }, versionOnly).sort({ _id: 1 }).toArray();
    const unread = found.filter((record) => !this.known(record)).map(({ _id }) => _id);
    if (unread.length > 0)
      for await (const record of this.workflows.find({ _id: { $in: unread } })) this.parse(record);
    return Promise.all(found.map((record) => this.published(record)));
  }

  async presentNames(names: string[]): Promise<Map<string, string>> {
    const keys = { $in: names.map(keyOf) };
    const found = await this.workflows
      .find(
        { isActive: true, $or: [{ _id: keys }, { formerKeys: keys }] },
        { projection: { name: 1, formerKeys: 1 } },
      )
      .toArray();
    return new Map([
      ...found.flatMap(({ name, formerKeys = [] }) => formerKeys.map((key) => [key, name] as const)),
      ...found.map(({ _id, name }) => [_id, name] as const),
    ]);
  }

  async record(name: string): Promise<WorkflowRecord | undefined> {
    return (await this.workflows.findOne({ _id: keyOf(name) })) ?? undefined;
  }

  /** Those with a version or a draft, active or not, by name. */
  records(): Promise<WorkflowRecord[]> {
    const exists = { $exists: true };
    return this.workflows
      .find({ $or: [{ latest: exists }, { draft: exists }] })
      .sort({ _id: 1 })
      .toArray();
  }

  /** Newest first, beginning with version `from`. */
  async history(name: string, limit: number, from = Infinity): Promise<VersionRecord[]> {
    const latest = (await this.record(name))?.latest;
    if (!latest) return [];
    const past = await this.past
      .find({ key: keyOf(name), number: { $lte: Math.min(from, latest.number - 1) } })
      .sort({ number: -1 })
      .limit(limit)
      .lean();
    return (from >= latest.number ? [latest, ...past] : past).slice(0, limit);
  }

  async version(name: string, number: number): Promise<VersionRecord | undefined> {
    const [found] = await this.history(name, 1, number);
    return found?.number === number ? found : undefined;
  }

  /** Makes the library match the project's files. Processes that do so at once make one version between them. */
  async publishFiles(files: WorkflowFile[]): Promise<void> {
    await Promise.all((await this.records()).map((record) => this.account(record)));
    const keys = files.map(({ workflow }) => keyOf(workflow.name));
    const removed = await this.workflows.find({ _id: { $nin: keys }, file: { $exists: true } }).toArray();
    const renamed = new Map(removed.map((record) => [record.file, record]));
    await Promise.all(
      files.map((file) =>
        this.change(file.workflow.name, (record) =>
          succeeding(fromFile(record, file), renamed.get(file.file)),
        ),
      ),
    );
    await Promise.all(
      removed.map(({ name }) =>
        this.change(name, (record) =>
          record.file ? { ...record, file: undefined, isActive: false } : record,
        ),
      ),
    );
  }

  async change(
    name: string,
    change: Change,
    cause: Cause = {},
  ): Promise<{ ok: true; record: WorkflowRecord } | Refusal> {
    for (;;) {
      const before = (await this.record(name)) ?? { _id: keyOf(name), name, revision: 0, isActive: false };
      const changed = change(before);
      if ("ok" in changed) return changed;
      if (changed === before) return { ok: true, record: before };
      // First, so that a crash between the two writes loses no version.
      if (before.latest && changed.latest !== before.latest) await this.keep(before._id, before.latest);
      const lastChange = changeRecordOf(before, changed, cause);
      if (lastChange) await this.account(before);
      const record = { ...changed, revision: before.revision + 1, ...(lastChange && { lastChange }) };
      if (await this.replace(record, before.revision)) {
        if (lastChange) await this.account(record);
        this.events.emit("changed", record);
        return { ok: true, record };
      }
    }
  }

  /** Versions never change, so the number alone says whether the parsed copy is still right. */
  private known({ _id, latest }: WorkflowRecord): Published | undefined {
    const known = this.parsed.get(_id);
    return known?.version === latest?.number ? known : undefined;
  }

  private async published(record: WorkflowRecord): Promise<Published> {
    return this.known(record) ?? this.parse((await this.record(record._id)) as WorkflowRecord);
  }

  private parse(record: WorkflowRecord): Published {
    const { number, workflow } = (record as Required<WorkflowRecord>).latest;
    const published = { version: number, workflow: parseJson(workflow) as Workflow };
    this.parsed.set(record._id, published);
    return published;
  }

  private async keep(key: string, version: VersionRecord): Promise<void> {
    const filter = { _id: `${key}/${version.number}` };
    await this.past.updateOne(filter, { $setOnInsert: { ...version, key } }, { upsert: true });
  }

  private async account({ lastChange }: WorkflowRecord): Promise<void> {
    if (lastChange) await this.audit.replaceOne({ _id: lastChange._id }, lastChange, { upsert: true });
  }

  private async replace(record: WorkflowRecord, revision: number): Promise<boolean> {
    try {
      await this.workflows.replaceOne({ _id: record._id, revision }, record, { upsert: true });
      return true;
    } catch (error) {
      if (error instanceof mongoose.mongo.MongoServerError && error.code === DUPLICATE_KEY) return false;
      throw error;
    }
  }
}

function changeRecordOf(
  before: WorkflowRecord,
  after: WorkflowRecord,
  { by, restored }: Cause,
): ChangeRecord | undefined {
  if (!restored && after.latest === before.latest && after.isActive === before.isActive) return undefined;
  return {
    _id: `workflow:${before._id}/${before.revision + 1}`,
    type: "workflow",
    at: Date.now(),
    workflow: after.name,
    decision: restored ? "restored" : after.isActive ? "published" : "deactivated",
    version: restored ?? after.latest?.number ?? null,
    by: by ?? null,
  };
}

function succeeding(record: WorkflowRecord, former?: WorkflowRecord): WorkflowRecord {
  if (!former) return record;
  const keys = [...(record.formerKeys ?? []), ...(former.formerKeys ?? []), former._id];
  return { ...record, formerKeys: [...new Set(keys)] };
}

function fromFile(record: WorkflowRecord, { file, text, workflow }: WorkflowFile): WorkflowRecord {
  const { latest } = record;
  if (latest?.text !== tidy(text) || latest.workflow !== stringifyJson(workflow)) {
    return { ...withVersion(record, tidy(text), workflow), file };
  }
  return record.isActive && record.file === file ? record : { ...record, isActive: true, file };
}
