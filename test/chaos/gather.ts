// Waits for the product to come to rest, and collects the evidence.
import { setTimeout as sleep } from "node:timers/promises";
import { mongo } from "mongoose";
import type { Board } from "./board.js";
import type { Evidence, Run } from "./evidence.js";
import { ADMIN, SCHEDULE_PERIOD } from "./project.js";
import type { World } from "./world.js";

/** After this long without progress, what is left counts as stuck. */
const STANDSTILL = 60_000;
/** One of Slack's limits can hold everything up for this much longer. */
const LIMIT_PERIOD = 60_000;

/** `areClientsDone` is asked because a start under a lock may still be waiting its turn. */
export async function gather(world: World, board: Board, from: number, areClientsDone: () => boolean) {
  const { slack, seen, fleet } = world;
  const client = new mongo.MongoClient(world.replicaSet.uri);
  try {
    const until = Date.now();
    const unsettled = {
      $nor: [{ workflow: "scheduled", startedAt: { $gt: until + SCHEDULE_PERIOD } }],
      $or: [{ isDirty: true }, { finishedAt: { $exists: false }, workflow: { $ne: "unanswered" } }],
    };
    // A run that was canceled can still ask about a write.
    const left = async () =>
      (await client.db().collection("runs").countDocuments(unsettled)) +
      (await client.db().collection("requests").countDocuments({ kind: "recovery", workflow: "cancel" })) +
      (await client.db().collection("deliveries").countDocuments({ doneAt: null }));
    const patience = STANDSTILL + (world.hasRealLimits ? LIMIT_PERIOD : 0);
    for (let least = Infinity, movedAt = until, calm = 0; calm < 3 && Date.now() - movedAt < patience;) {
      await sleep(1000);
      const count = await left();
      calm = count === 0 && areClientsDone() ? calm + 1 : 0;
      if (count < least) [least, movedAt] = [count, Date.now()];
    }

    // The schedule goes on firing; its last runs are left out.
    const fires = await firesIn(client.db());
    const isLeftOut = (run = "") => (fires.get(run)?.dueAt ?? 0) > until;
    const runs = await runsOf(world, isLeftOut);
    const kept = new Set(runs.map(({ id }) => id));
    const joins = await joinsIn(client.db());
    const writes = world.writes();
    const laterFires = await firesIn(client.db());
    const privateChannels = slack.channels().filter(({ is_private }) => is_private);
    return {
      ...seen,
      runs: runs.map((run) => ({
        ...run,
        schedule: fires.get(run.id),
        alerted: run.alerted && { ...run.alerted, repeats: joins.filter((id) => id === run.id).length },
      })),
      writes: writes.filter(({ run }) => kept.has(run) || !laterFires.has(run)),
      visits: world.visits(),
      posts: board.posts(),
      privateMembers: Object.fromEntries(
        privateChannels.map(({ id, members }) => [id, members.filter((user) => user !== slack.botUserId)]),
      ),
      admin: ADMIN,
      schedule: { from, until, period: SCHEDULE_PERIOD },
      mishaps: [
        ...seen.mishaps,
        ...fleet.crashes,
        // A server that is paused or starved is late, and the people see that.
        ...slack.violations.filter((text) => !/not acknowledged within|expired_trigger/.test(text)),
        ...slack.pings,
      ],
    } satisfies Evidence;
  } finally {
    await client.close();
  }
}

/** The API does not say which due time a run is for, so this one fact is read from its log. */
async function firesIn(db: mongo.Db) {
  const commits = db.collection<{ _id: string; events: string }>("commits");
  const firsts = await commits.find({ _id: /\/0+1$/, events: /"dueAt"/ }).toArray();
  return new Map<string, Run["schedule"]>(
    firsts.map(({ _id, events }) => [_id.split("/")[0]!, JSON.parse(events)[0].origin.schedule]),
  );
}

/** Nor does it count a run's later events. This gives a run's id once for each. */
async function joinsIn(db: mongo.Db) {
  const commits = db.collection<{ _id: string; events: string }>("commits");
  return (await commits.find({ events: /"run_event_joined"/ }).toArray()).map(({ _id }) => _id.split("/")[0]);
}

async function runsOf({ fleet }: World, isLeftOut: (run: string) => boolean) {
  const get = async (path: string) => (await fleet.api(ADMIN, "GET", path)).body;
  async function read({ id }: { id: string }): Promise<Run> {
    const [run, { events }] = await Promise.all([get(`/runs/${id}`), get(`/runs/${id}/events`)]);
    const closings = events.filter(({ type }: any) => type === "request_closed");
    return {
      id,
      kind: run.workflow,
      label: run.inputs.label,
      status: run.status,
      waitingFor: run.waitingFor,
      isFinished: run.finishedAt !== null,
      ...(run.source === "event" && {
        alerted: {
          repeats: 0,
          from: Date.parse(run.startedAt),
          until: Date.parse(run.finishedAt) || Infinity,
        },
      }),
      outcomes: Object.fromEntries(closings.map(({ request, status, by }: any) => [request, { status, by }])),
    };
  }
  const runs: Run[] = [];
  for (let cursor: string | null = ""; cursor !== null;) {
    const page = await get(`/runs?limit=25${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    runs.push(...(await Promise.all<Run>(page.runs.filter(({ id }: Run) => !isLeftOut(id)).map(read))));
    cursor = page.next;
  }
  return runs;
}
