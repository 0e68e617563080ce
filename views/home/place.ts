import type { ActionsBlock, HomeView, KnownBlock } from "@slack/types";
import type { RunFilters } from "../../engine/queries/filters.js";
import { type Actor, isAdmin } from "../../engine/rules/people.js";
import { divider, inWords, pageButtons } from "../layout.js";
import { actions, button } from "../text.js";
import type { InboxLayout } from "./inbox.js";

export const homeTabs = ["inbox", "queue", "runs", "workflows", "operations"] as const;
export type HomeTab = (typeof homeTabs)[number];

const labelOf = (tab: HomeTab): string => (tab === "queue" ? "Work queue" : inWords(tab));

/** Where someone is in App Home. */
export interface HomePosition {
  tab: HomeTab;
  filters: RunFilters;
  /** What led from the first page to this one: a cursor for each page turned. */
  trail: string[];
  /** How the Inbox was last drawn here. Every move forgets it. */
  layout?: InboxLayout;
}

export const firstPlace: HomePosition = { tab: "inbox", filters: {}, trail: [] };

export const homeActions = {
  tab: "home.tab",
  filter: "home.filter",
  clear: "home.clear",
  page: "home.page",
  start: "home.start",
} as const;

export function homeView(viewer: Actor, current: HomeTab, blocks: KnownBlock[]): HomeView {
  const tabs = homeTabs
    .filter((tab) => tab !== "operations" || isAdmin(viewer))
    .map((tab) =>
      button(labelOf(tab), `${homeActions.tab}.${tab}`, tab, tab === current ? { style: "primary" } : {}),
    );
  return { type: "home", blocks: [actions(tabs), divider, ...blocks] };
}

/** Each button names the page that it leads to, so that a double click turns one page. */
export function pager(page: number, next: string | undefined): ActionsBlock[] {
  const buttons = pageButtons(page, next === undefined ? 0 : Infinity, (label, to) =>
    button(label, `${homeActions.page}.${label}`, to > page ? `${to} ${next}` : `${to}`),
  );
  return buttons.length > 0 ? [actions(buttons)] : [];
}
