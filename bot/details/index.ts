// Details, and what can be done to a run from there.
import { z } from "zod";
import type { Action } from "../../engine/rules/commands.js";
import { isAdmin } from "../../engine/rules/people.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { decodeTarget, runActionId } from "../../views/actions.js";
import { deletedView, detailsActions, type DetailsPlace, detailsTabs } from "../../views/details/details.js";
import type { Click } from "../click.js";
import type { Listeners } from "../listeners.js";
import { listenForLinkedStarts } from "./again.js";
import type { Alarm } from "./alarm.js";
import { type DetailsParts, drawDetails } from "./draw.js";
import { LaterFollowUps } from "./later.js";
import { Uploads } from "./uploads.js";

const placeSchema = z.object({ run: z.string(), tab: z.enum(detailsTabs), page: z.int().nonnegative() });

const notices = {
  watch:
    "You are watching this run. Its private channel appears in your sidebar, unless it has been archived.",
  archive: "The run is archived. It is now listed only under the Archived filter.",
};

const runOf = (click: Click): string => decodeTarget(click.value)?.run ?? "";
const firstPage = (click: Click): DetailsPlace => ({ run: runOf(click), tab: "output", page: 0 });

export function listenForDetails(listeners: Listeners, alarm: Alarm): void {
  const { services } = listeners;
  const { engine } = services;
  const later = new LaterFollowUps(services, alarm);
  const uploads = new Uploads(services, alarm);
  const parts: DetailsParts = { services, later, uploads };

  // Rights are checked at every click, because a dialog can stay open after they are gone.
  const show = (click: Click, place: DetailsPlace, notice?: string): Promise<void> =>
    click.openModal(async () => {
      const reading = await click.readRun(place.run);
      return "ok" in reading ? reading : drawDetails(parts, reading, place, notice);
    }, "replace");

  const act = async (click: Click, action: Action, done?: string): Promise<boolean> =>
    (
      await click.commit(
        engine.act(runOf(click), click.user, action, click.id),
        click.isInModal ? undefined : done,
      )
    ).ok;

  listeners.onClick(runActionId("details"), (click) => show(click, firstPage(click)));

  listeners.onClick(new RegExp(`^${detailsActions.show}`), async (click) => {
    await click.ack();
    await show(click, placeSchema.parse(parseJson(click.value)));
  });

  for (const type of ["watch", "archive"] as const) {
    listeners.onClick(runActionId(type), async (click) => {
      if ((await act(click, { type }, notices[type])) && click.isInModal)
        await show(click, firstPage(click), notices[type]);
    });
  }

  listeners.onClick(runActionId("delete"), async (click) => {
    if (await act(click, { type: "delete" })) await click.openModal(deletedView(), "replace");
  });

  for (const what of ["transcript", "picture"] as const) {
    listeners.onClick(detailsActions[what], async (click) => {
      await click.ack();
      const reading = await click.readRun(runOf(click));
      if ("ok" in reading) return click.tell(reading.message);
      const { page } = placeSchema.partial().parse(parseJson(click.value));
      await uploads.send(reading.state, click.user, what, page);
      await show(click, firstPage(click), `The ${what} is in your direct messages.`);
    });
  }

  listeners.onClick(detailsActions.unschedule, async (click) => {
    const owner = isAdmin(await click.actor()) ? undefined : click.user;
    const isOff = await later.callOff(decodeTarget(click.value)?.request ?? "", owner);
    await show(
      click,
      firstPage(click),
      isOff ? "The follow-up is called off." : "That follow-up has started, was called off, or is not yours.",
    );
  });

  listenForLinkedStarts(listeners, later);
}
