import { drawDetails } from "../../bot/details/draw.js";
import type { Services } from "../../bot/services.js";
import type { Engine } from "../../engine/engine.js";
import { actor } from "../../test/operating/records.js";
import { type DetailsTab, detailsTabs } from "../../views/details/details.js";

export const admin = actor("UADMIN", { roles: ["admin", "requester"] });

export const textTabs = detailsTabs.filter((tab) => tab !== "graph");

/** What drawing a view needs, short of Slack. */
export const servicesOf = (engine: Engine) => ({
  engine,
  delivery: { permalink: async () => undefined } as unknown as Services["delivery"],
  drafts: {} as Services["drafts"],
});

export async function drawTab(engine: Engine, run: string, tab: DetailsTab) {
  const parts = {
    services: servicesOf(engine),
    later: { of: async () => [] },
    uploads: { picture: async () => "" },
  };
  return drawDetails(parts, { state: (await engine.read(run))!, actor: admin }, { run, tab, page: 0 });
}
