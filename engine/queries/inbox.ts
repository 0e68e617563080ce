import type { Engine } from "../engine.js";
import { awaits } from "../rules/access.js";
import { type Actor, keysHeldBy } from "../rules/people.js";
import type { Request, RunState } from "../rules/state.js";
import type { RequestRecord } from "../store/records.js";

export interface InboxItem {
  state: RunState;
  request: Request;
}

export interface Inbox {
  items: InboxItem[];
  hasMore: boolean;
}

/** The open requests that wait for the viewer, oldest first. The projection proposes, the log decides. */
export async function inboxOf(engine: Engine, viewer: Actor, limit: number, skip = 0): Promise<Inbox> {
  const candidates = engine.database.requests
    .find({ awaited: { $in: keysHeldBy(viewer) } }, { run: 1, request: 1 })
    .sort({ openedAt: 1 })
    .lean<Pick<RequestRecord, "run" | "request">>()
    .cursor();
  const items: InboxItem[] = [];
  for await (const candidate of candidates) {
    const state = await engine.read(candidate.run);
    const request = state?.requests.get(candidate.request);
    if (!state || !request || request.outcome || !awaits(state, request, viewer)) continue;
    if (items.length === skip + limit) return { items: items.slice(skip), hasMore: true };
    items.push({ state, request });
  }
  return { items: items.slice(skip), hasMore: false };
}
