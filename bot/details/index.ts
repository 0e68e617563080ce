// Details, and what can be done to a run from there.
import type { Connection } from "mongoose";
import { z } from "zod";
import type { Result } from "../../engine/rules/commands.js";
import { isAdmin } from "../../engine/rules/people.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { decodeTarget, runActionId } from "../../views/actions.js";
import { deletedView, detailsActions, type DetailsPlace, detailsTabs } from "../../views/details/details.js";
import { actorOf, type Click, readableRun } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit, asPage, type Reply, withNote } from "../reply.js";
import { listenForLinkedStarts } from "./again.js";
import type { Alarm } from "./alarm.js";
import { type DetailsParts, drawDetails } from "./draw.js";
import { ScheduledFollowUps } from "./follow-ups.js";
import { Uploads } from "./uploads.js";

const placeSchema = z.object({ run: z.string(), tab: z.enum(detailsTabs), page: z.int().nonnegative() });

const doneNotes = {
  watch:
    "You are watching this run. Its private channel appears in your sidebar, unless it has been archived.",
  archive: "The run is archived. It is now listed only under the Archived filter.",
  unarchive: "The run is back in the lists.",
};

const runOf = (click: Click): string => decodeTarget(click.value)?.run ?? "";
const firstPage = (click: Click): DetailsPlace => ({ run: runOf(click), tab: "output", page: 0 });

export function listenForDetails(listeners: Listeners, connection: Connection, alarm: Alarm): void {
  const { services } = listeners;
  const { engine } = services;
  const later = new ScheduledFollowUps(services, connection, alarm);
  const uploads = new Uploads(services, connection, alarm);
  const parts: DetailsParts = { services, later, uploads };

  // Rights are checked at every click, because a dialog can stay open after they are gone.
  const show = (click: Click, place: DetailsPlace, banner?: string): Reply =>
    asPage(async () => {
      const readable = await readableRun(click, place.run);
      return "ok" in readable ? readable : drawDetails(parts, readable, place, banner);
    });

  function onRunAction(
    type: "watch" | "archive" | "unarchive" | "delete",
    onSuccess: (click: Click, result: Result) => Reply,
  ): void {
    listeners.onClick(runActionId(type), (click) =>
      afterCommit(async () => {
        const result = await engine.act(runOf(click), click.user, { type }, click.id);
        return result.ok ? onSuccess(click, result) : result;
      }),
    );
  }

  listeners.onClick(runActionId("details"), (click) => show(click, firstPage(click)));

  const showTab = (click: Click): Reply => show(click, placeSchema.parse(parseJson(click.value)));
  listeners.onClick(new RegExp(`^${detailsActions.show}`), showTab, { acknowledgeFirst: true });

  for (const type of ["watch", "archive", "unarchive"] as const) {
    onRunAction(type, (click, result) =>
      click.dialog ? show(click, firstPage(click), doneNotes[type]) : withNote(result, doneNotes[type]),
    );
  }
  onRunAction("delete", () => asPage(async () => deletedView()));

  for (const what of ["transcript", "picture"] as const) {
    const sendFile = async (click: Click): Promise<Reply> => {
      const readable = await readableRun(click, runOf(click));
      if ("ok" in readable) return readable;
      const { page } = placeSchema.partial().parse(parseJson(click.value));
      await uploads.send(readable.state, click.user, what, page);
      return show(click, firstPage(click), `The ${what} is in your direct messages.`);
    };
    listeners.onClick(detailsActions[what], sendFile, { acknowledgeFirst: true });
  }

  listeners.onClick(detailsActions.unschedule, async (click) => {
    const owner = isAdmin(await actorOf(click)) ? undefined : click.user;
    const isOff = await later.callOff(decodeTarget(click.value)?.request ?? "", owner);
    const banner = isOff
      ? "The follow-up is called off."
      : "That follow-up has started, was called off, or is not yours.";
    return show(click, firstPage(click), banner);
  });

  listenForLinkedStarts(listeners, later);
}
