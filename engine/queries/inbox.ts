import type { Engine } from "../engine.js";
import { maySeeRequests } from "../rules/access.js";
import type { Actor } from "../rules/people.js";
import { awaits } from "../rules/requests/rights.js";
import type { Request, RunState } from "../rules/state.js";
import type { RequestRecord } from "../store/records.js";

export type RequestKey = Pick<RequestRecord, "run" | "request">;

export interface InboxItem {
  state: RunState;
  request: Request;
  /** False once it is closed, or has the viewer's vote. */
  isWaiting: boolean;
}

/** Undefined if the request is gone, or the viewer may not read it. */
export async function inboxItemOf(
  engine: Engine,
  viewer: Actor,
  key: RequestKey,
): Promise<InboxItem | undefined> {
  const state = await engine.read(key.run);
  const request = state?.requests.get(key.request);
  if (!state || !request) return undefined;
  const isWaiting = !request.outcome && awaits(state, request, viewer);
  return isWaiting || maySeeRequests(state, viewer) ? { state, request, isWaiting } : undefined;
}

/** The open requests that wait for the viewer, oldest first. The projection proposes, the log decides. */
export async function inboxOf(engine: Engine, viewer: Actor, limit: number): Promise<InboxItem[]> {
  const items: InboxItem[] = [];
  for await (const candidate of engine.queries.awaiting(viewer)) {
    const item = await inboxItemOf(engine, viewer, candidate);
    if (item?.isWaiting && items.push(item) === limit) break;
  }
  return items;
}
