import type { KnownBlock, ModalView } from "@slack/types";
import { activityOf } from "../../engine/queries/activity.js";
import { mayOpenThread } from "../../engine/rules/requests/rights.js";
import { firstRunOf } from "../../engine/rules/lookup.js";
import type { RunState } from "../../engine/rules/state.js";
import { activityBlocks, invocationBlocks } from "../../views/details/calls.js";
import { decisionBlocks } from "../../views/details/decisions.js";
import { type DetailsPlace, detailsView } from "../../views/details/details.js";
import { outputBlocks } from "../../views/details/output.js";
import { capabilityBlocks, graphBlocks, type Picture, taskTable } from "../../views/details/tasks.js";
import { technicalBlocks } from "../../views/details/technical.js";
import { usageBlocks } from "../../views/details/usage.js";
import { explain } from "../errors.js";
import type { ReadableRun } from "../interaction.js";
import type { Services } from "../services.js";
import type { ScheduledFollowUps } from "./follow-ups.js";
import { successorOf } from "./linked.js";
import type { Uploads } from "./uploads.js";

export interface DetailsParts {
  services: Pick<Services, "engine" | "delivery" | "drafts">;
  later: Pick<ScheduledFollowUps, "of">;
  uploads: Pick<Uploads, "picture">;
}

export async function drawDetails(
  parts: DetailsParts,
  readable: ReadableRun,
  place: DetailsPlace,
  notice?: string,
): Promise<ModalView> {
  const { services, later } = parts;
  const { state, actor } = readable;
  const [body, thread, today, followUps] = await Promise.all([
    bodyOf(parts, readable, place),
    mayOpenThread(state, actor) ? services.delivery.permalink(state.id).catch(() => undefined) : undefined,
    successorOf(services, state, actor),
    later.of(state.id),
  ]);
  const isStartable = !("ok" in today);
  return detailsView(state, place, body, { viewer: actor, thread, isStartable, followUps, notice });
}

async function bodyOf(
  { services: { engine }, uploads }: DetailsParts,
  { state, actor }: ReadableRun,
  { tab, page }: DetailsPlace,
): Promise<KnownBlock[]> {
  switch (tab) {
    case "output":
      return outputBlocks(state, await engine.queries.conversation(actor, firstRunOf(state)));
    case "tasks":
      return taskTable(state);
    case "graph":
      return graphBlocks(state.id, page, await pictureOf(uploads, state, page));
    case "activity":
      return activityBlocks(activityOf(state));
    case "decisions":
      return decisionBlocks(state);
    case "invocations":
      return invocationBlocks(state, await engine.queries.invocations(state.id));
    case "usage":
      return usageBlocks(state);
    case "capabilities":
      return capabilityBlocks(state);
    case "technical":
      return technicalBlocks(state, await engine.queries.healthOfClaims(state));
  }
}

function pictureOf(uploads: DetailsParts["uploads"], state: RunState, page: number): Promise<Picture> {
  return uploads.picture(state, page).then(
    (file) => ({ file }),
    (error: unknown) => ({ problem: `The picture could not be made. ${explain(error)}` }),
  );
}
