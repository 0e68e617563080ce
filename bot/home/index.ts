import type { Connection } from "mongoose";
import { parseFilters } from "../../engine/queries/filters.js";
import { firstPlace, homeActions, homeTabs, type HomePosition } from "../../views/home/place.js";
import { anyValue } from "../../views/home/runs.js";
import type { Click } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { inDialog } from "../reply.js";
import { formFor } from "../start/form.js";
import { listenForRunsCommand } from "./command.js";
import type { HomeSections } from "./draw.js";
import { Homes } from "./home.js";

export function listenForHome(listeners: Listeners, connection: Connection, sections: HomeSections): void {
  const homes = new Homes(listeners.services, sections, connection);
  const onMove = (action: string, change: (place: HomePosition, click: Click) => HomePosition): void =>
    listeners.onClick(new RegExp(`^${action}`), (click) =>
      homes.move(click.user, (place) => change(place, click)),
    );

  listeners.app.event("app_home_opened", async ({ event }) => {
    if (event.tab === "messages") return;
    await homes.move(event.user, () => firstPlace).finally(() => homes.refresh(event.user));
  });
  listeners.afterHomeAction = (user) => homes.refresh(user);

  onMove(homeActions.tab, ({ filters }, { value }) => ({
    tab: homeTabs.find((tab) => tab === value) ?? "inbox",
    filters,
    trail: [],
  }));
  onMove(homeActions.clear, () => ({ ...firstPlace, tab: "runs" }));
  onMove(homeActions.filter, withFilter);
  onMove(homeActions.page, onPage);
  listeners.onClick(homeActions.start, (click) =>
    inDialog(() => formFor(click, { source: "home", workflow: click.value }, {})),
  );

  listenForRunsCommand(listeners);
}

function withFilter({ filters }: HomePosition, { actionId, value }: Click): HomePosition {
  const typed = Object.fromEntries(Object.entries(filters).map(([name, chosen]) => [name, String(chosen)]));
  const name = actionId.slice(homeActions.filter.length + 1);
  const parsed = parseFilters({ ...typed, [name]: value === anyValue ? undefined : value });
  return { tab: "runs", filters: parsed.ok ? parsed.filters : filters, trail: [] };
}

function onPage(place: HomePosition, { value }: Click): HomePosition {
  const [page, cursor] = value.split(" ");
  const trail =
    cursor === undefined
      ? place.trail.slice(0, Number(page))
      : [...place.trail.slice(0, Number(page) - 1), cursor];
  return { ...place, trail };
}
