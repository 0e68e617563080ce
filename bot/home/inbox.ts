import { inboxItemOf, inboxOf } from "../../engine/queries/inbox.js";
import type { Engine } from "../../engine/engine.js";
import type { Actor } from "../../engine/rules/people.js";
import { type InboxPage, REQUESTS_PER_PAGE } from "../../views/home/inbox.js";
import type { Place } from "../../views/home/place.js";

/** What the viewer's page of the Inbox holds now. */
export async function readInboxPage(
  engine: Engine,
  viewer: Actor,
  { trail, layout }: Place,
): Promise<Omit<InboxPage, "links">> {
  const skip = Number(trail.at(-1)) || 0;
  const slots = layout?.slots ?? [];
  const [waiting, items] = await Promise.all([
    inboxOf(engine, viewer, REQUESTS_PER_PAGE + 1, skip),
    Promise.all(slots.map((slot) => inboxItemOf(engine, viewer, slot))),
  ]);
  const fresh = waiting.filter(
    ({ state, request }) => !slots.some((slot) => slot.run === state.id && slot.request === request.id),
  );
  return { number: trail.length, skip, earlier: layout && { ...layout, items }, fresh };
}
