import { chunk, uniqBy } from "es-toolkit/array";
import type { Engine } from "../engine.js";
import { mayRead } from "../rules/access.js";
import { type Refusal, refuse } from "../rules/commands.js";
import { type Actor, holdsAny, isAdmin, keysHeldBy } from "../rules/people.js";
import type { RunState } from "../rules/state.js";
import type { Database } from "../store/database.js";
import type { RunRecord } from "../store/records.js";
import type { RunFilters } from "./filters.js";
import { archived, everyRun, facet, liveRun } from "../store/listing.js";

export interface RunQuery extends RunFilters {
  cursor?: string;
  limit?: number;
}

export interface RunPage {
  ok: true;
  runs: RunRecord[];
  /** The cursor of the following page, if there is one. */
  next?: string;
}

const DEFAULT_PAGE_SIZE = 50;
export const newestFirst = { startedAt: -1, _id: -1 } as const;

// MongoDB merges up to 200 index ranges in order; past that it sorts every match in memory.
const KEYS_PER_QUERY = 150;

/** The run, if there is one and the viewer may read it. The two cases look alike on purpose. */
export async function readRun(engine: Engine, viewer: Actor, id: string): Promise<RunState | undefined> {
  const state = await engine.read(id);
  return state && mayRead(state, viewer) ? state : undefined;
}

export async function listRuns(
  database: Database,
  viewer: Actor,
  { cursor, limit = DEFAULT_PAGE_SIZE, ...filters }: RunQuery = {},
): Promise<RunPage | Refusal> {
  const after = cursor ? olderThan(cursor) : {};
  if (!after)
    return refuse("invalid", "That cursor is not valid. Pass the `next` value of the previous page.");
  const shelve = (key: string): string => (filters.archived ? archived(key) : key);
  const wanted = keysOf(filters).map((key) => ({ facets: shelve(key) }));
  const scopes = isAdmin(viewer)
    ? [wanted.length > 0 ? [] : [{ facets: shelve(everyRun) }]]
    : chunk(keysHeldBy(viewer).map(shelve), KEYS_PER_QUERY).map((keys) => [{ facets: { $in: keys } }]);
  const pages = await Promise.all(
    scopes.map((scope) =>
      database.runs
        .find({ $and: [...scope, ...wanted], ...after })
        .sort(newestFirst)
        .limit(limit + 1)
        .lean<RunRecord[]>(),
    ),
  );
  const found = uniqBy(pages.flat(), ({ _id }) => _id).sort(byNewest);
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { ok: true, runs: found.slice(0, limit), ...(last && { next: `${last.startedAt}-${last._id}` }) };
}

/** The latest of the linked runs that the viewer may read, oldest first. */
export async function conversationOf(database: Database, viewer: Actor, first: string): Promise<RunRecord[]> {
  const key = facet("conversation", first);
  const runs = await database.runs
    .find({ $or: [{ _id: first }, { facets: { $in: [key, archived(key)] } }] })
    .sort(newestFirst)
    .limit(DEFAULT_PAGE_SIZE)
    .lean<RunRecord[]>();
  return runs
    .filter((run) => !run.isDeleted && (isAdmin(viewer) || holdsAny(viewer, run.participants)))
    .reverse();
}

function keysOf({ workflow, status, source, tag, test }: RunFilters): string[] {
  const named = Object.entries({
    workflow,
    tag,
    source,
    test,
    status: status === "active" ? undefined : status,
  });
  const keys = named.flatMap(([name, value]) => (value === undefined ? [] : [facet(name, value)]));
  return status === "active" ? [liveRun, ...keys] : keys;
}

function olderThan(cursor: string): object | undefined {
  const [, time, id] = /^(\d{1,15})-(.+)$/.exec(cursor) ?? [];
  if (!time) return undefined;
  const startedAt = Number(time);
  return { startedAt: { $lte: startedAt }, $nor: [{ startedAt, _id: { $gte: id } }] };
}

const byNewest = (one: RunRecord, other: RunRecord): number =>
  other.startedAt - one.startedAt || (one._id < other._id ? 1 : -1);
