import { inboxItemOf, inboxOf } from "../../engine/queries/inbox.js";
import type { Engine } from "../../engine/engine.js";
import type { Actor } from "../../engine/rules/people.js";
import type { InboxPage } from "../../views/home/inbox.js";
import type { HomePosition } from "../../views/home/place.js";

/** From the top of the page on. Each is checked against its run's log, so a long Inbox is not counted to its end. */
const MOST_COUNTED = 20;

/** What the viewer's page of the Inbox holds now. */
export async function readInboxPage(
  engine: Engine,
  viewer: Actor,
  { trail, layout }: HomePosition,
): Promise<Omit<InboxPage, "links">> {
  const skip = Number(trail.at(-1)) || 0;
  const slots = layout?.slots ?? [];
  const most = skip + MOST_COUNTED;
  const [waiting, items] = await Promise.all([
    inboxOf(engine, viewer, most + 1),
    Promise.all(slots.map((slot) => inboxItemOf(engine, viewer, slot))),
  ]);
  const fresh = waiting
    .slice(skip)
    .filter(
      ({ state, request }) => !slots.some((slot) => slot.run === state.id && slot.request === request.id),
    );
  const total = { count: Math.min(waiting.length, most), hasMore: waiting.length > most };
  return { number: trail.length, skip, total, earlier: layout && { ...layout, items }, fresh };
}
