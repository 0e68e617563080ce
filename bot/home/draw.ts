import type { HomeView, KnownBlock } from "@slack/types";
import { designSession } from "../../engine/design/workflow.js";
import { mayStart } from "../../engine/rules/access.js";
import { mayOpenThread } from "../../engine/rules/requests/rights.js";
import { type Actor, isAdmin } from "../../engine/rules/people.js";
import type { RunRecord } from "../../engine/store/records.js";
import { inboxBlocks } from "../../views/home/inbox.js";
import { operationsBlocks } from "../../views/home/operations.js";
import { firstPlace, homeView, type HomeTab, type HomePosition } from "../../views/home/place.js";
import type { ListFacts } from "../../views/home/run-row.js";
import { runsBlocks, RUNS_PER_PAGE, workQueueBlocks } from "../../views/home/runs.js";
import { type WorkflowExtras, workflowsBlocks } from "../../views/home/workflows.js";
import { connectionsBlocks } from "../../views/sign-in.js";
import type { Services } from "../services.js";
import { readInboxPage } from "./inbox.js";

export type OperationsSection = (viewer: Actor) => Promise<KnownBlock[]>;

/** What other features add to App Home. */
export interface HomeSections {
  workflows?: (viewer: Actor) => Promise<WorkflowExtras>;
  /** Each has 20 blocks. */
  operations?: OperationsSection[];
}

type Sources = Pick<Services, "engine" | "delivery">;

/** `place` is where the viewer is once they see `view`. */
interface Drawn {
  view: HomeView;
  place: HomePosition;
}

export async function drawHome(
  sources: Sources,
  sections: HomeSections,
  viewer: Actor,
  wanted: HomePosition,
): Promise<Drawn> {
  const place = wanted.tab === "operations" && !isAdmin(viewer) ? firstPlace : wanted;
  await sources.engine.projected();
  const { tab } = place;
  if (tab === "inbox") return drawInbox(sources, viewer, place);
  return {
    view: homeView(viewer, tab, await tabBlocks(sources, sections, viewer, { ...place, tab })),
    place,
  };
}

async function drawInbox(sources: Sources, viewer: Actor, place: HomePosition): Promise<Drawn> {
  const page = await readInboxPage(sources.engine, viewer, place);
  const { earlier, fresh } = page;
  if (!earlier && fresh.length === 0 && page.number > 0)
    return drawInbox(sources, viewer, { ...place, trail: [] });
  const runs = [...(earlier?.items ?? []), ...fresh].flatMap((item) =>
    item && mayOpenThread(item.state, viewer) ? item.state.id : [],
  );
  const { blocks, layout } = inboxBlocks({ ...page, links: await linksTo(sources, runs) });
  const connections = connectionsBlocks((await sources.engine.signIns?.listFor(viewer)) ?? [], blocks.length);
  return { view: homeView(viewer, "inbox", [...blocks, ...connections]), place: { ...place, layout } };
}

export async function listFacts(sources: Sources, viewer: Actor, runs: RunRecord[]): Promise<ListFacts> {
  const [names, links] = await Promise.all([
    sources.engine.library.presentNames(runs.map(({ workflow }) => workflow)),
    linksTo(
      sources,
      runs.map(({ _id }) => _id),
    ),
  ]);
  const { name } = designSession.workflow;
  return { viewer, links, names: names.set(name, name) };
}

async function linksTo({ delivery }: Sources, runs: string[]): Promise<ListFacts["links"]> {
  return new Map(await Promise.all(runs.map(async (run) => [run, await delivery.permalink(run)] as const)));
}

async function tabBlocks(
  sources: Sources,
  sections: HomeSections,
  viewer: Actor,
  place: HomePosition & { tab: Exclude<HomeTab, "inbox"> },
): Promise<KnownBlock[]> {
  const { engine } = sources;
  const { queries, library } = engine;
  const page = place.trail.length;
  switch (place.tab) {
    case "queue": {
      const queue = await queries.workQueue(viewer, Date.now());
      return workQueueBlocks(queue, await listFacts(sources, viewer, queue.runs));
    }
    case "runs": {
      const query = { ...place.filters, cursor: place.trail.at(-1), limit: RUNS_PER_PAGE };
      const [found, published] = await Promise.all([queries.listRuns(viewer, query), library.active()]);
      if (!found.ok) return tabBlocks(sources, sections, viewer, { ...place, trail: [] });
      const workflows = published
        .map(({ workflow }) => workflow)
        .filter((workflow) => isAdmin(viewer) || mayStart(workflow, viewer));
      return runsBlocks(found, place, workflows, await listFacts(sources, viewer, found.runs));
    }
    case "workflows":
      return workflowsBlocks(await library.active(), viewer, page, await sections.workflows?.(viewer));
    case "operations": {
      const [metrics, ...more] = await Promise.all([
        queries.metrics(Date.now()),
        ...(sections.operations ?? []).map((section) => section(viewer)),
      ]);
      return [...operationsBlocks(metrics), ...more.flat()];
    }
  }
}
