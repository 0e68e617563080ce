import { z } from "zod";
import type { Engine } from "../engine.js";
import type { Event } from "../rules/events.js";
import { known } from "../rules/lookup.js";
import type { RunState } from "../rules/state.js";
import { activitySchema, callRow, handoffRow } from "./activity.js";
import { iso } from "./shapes.js";

export const runEventSchema = activitySchema
  .omit({ step: true })
  .partial({ task: true, status: true })
  .extend({
    id: z
      .number()
      .describe("Rises with each event, with gaps. Pass the last one seen to get those after it."),
    type: z.enum([
      ...activitySchema.shape.type.options,
      "run_started",
      "task_started",
      "task_finished",
      "request_opened",
      "request_closed",
      "approval_lapsed",
      "run_finished",
    ]),
    request: z.string().optional(),
    kind: z.string().optional().describe("What kind of request it is."),
    by: z.string().optional(),
  });

export type RunEvent = z.infer<typeof runEventSchema>;

// An id holds its commit's position, so that a reader who resumes needs only the rest of the log.
const IDS_PER_COMMIT = 1_000_000;

/** What has happened in a run that `readRun` gave. Unlike a row of the timeline, an event never changes. */
export async function eventsOf(engine: Engine, state: RunState, after = 0): Promise<RunEvent[]> {
  const commits = await engine.commits(state.id, Math.max(0, Math.floor(after / IDS_PER_COMMIT) - 1));
  return commits
    .filter(({ position }) => position <= state.position)
    .flatMap(({ position, at, events }) =>
      events.flatMap((event, index) => {
        const id = position * IDS_PER_COMMIT + index;
        const shown = id > after && describe(state, event, at);
        return shown ? [{ id, ...shown, at: iso(at) }] : [];
      }),
    );
}

function describe(state: RunState, event: Event, at: number): Omit<RunEvent, "id" | "at"> | undefined {
  switch (event.type) {
    case "run_started":
      return { type: "run_started", by: event.origin.initiator.id };
    case "run_finished":
      return { type: "run_finished", status: event.outcome };
    case "task_started":
      return { type: "task_started", task: event.task };
    case "task_ended": {
      const error = event.status === "failed" ? event.failure.message : undefined;
      return { type: "task_finished", task: event.task, status: event.status, error };
    }
    case "request_opened": {
      const { id, kind, task } = event.request;
      return { type: "request_opened", request: id, kind, task };
    }
    case "request_closed": {
      const { id, kind, task } = known(state.requests, event.request);
      return {
        type: "request_closed",
        request: id,
        kind,
        task,
        status: event.outcome.kind,
        by: event.outcome.by?.id,
      };
    }
    case "task_lapsed":
      return { type: "approval_lapsed", request: event.approval, task: event.task };
    case "call_ended":
    case "call_abandoned":
      return callRow(known(state.calls, event.call));
    case "session_handed_off":
      return handoffRow({ ...event.handoff, session: event.session, at });
    default:
      return undefined;
  }
}
