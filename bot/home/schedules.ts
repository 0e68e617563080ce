// Schedules as people meet them: their history, and word of a run that did not start.
import type { Engine } from "../../engine/engine.js";
import { refuse } from "../../engine/rules/commands.js";
import { type Actor, holdersOf, isAdmin, isAmong, only, together } from "../../engine/rules/people.js";
import type { Fire, OnRefusal, Schedules, ScheduleStatus } from "../../engine/schedules/schedules.js";
import {
  historyBlocks,
  type RunStatuses,
  schedulesAction,
  schedulesBlocks,
} from "../../views/home/schedules.js";
import { modal } from "../../views/modals/modal.js";
import { button } from "../../views/text.js";
import { actorOf } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { noteOf, sendDirect } from "../private-note.js";
import { inDialog } from "../reply.js";
import type { Services } from "../services.js";
import type { HomeSections, OperationsSection } from "./draw.js";

const SHOWN_IN_OPERATIONS = 15;
const BLOCKS_IN_DIALOG = 100;

/** Its runs are those of its `as` user, so only they and admins may see what came of them. */
const maySee = (viewer: Actor, { as }: { as: string }): boolean =>
  isAdmin(viewer) || isAmong(viewer, only(as));

const wasRefused = ({ fires }: ScheduleStatus): number => Number(fires[0]?.refusal !== undefined);

async function statusesOf(engine: Engine, fires: Fire[]): Promise<RunStatuses> {
  await engine.projected();
  const ids = fires.flatMap(({ run }) => run ?? []);
  const runs = await engine.queries.summaries(ids);
  return new Map(runs.map(({ _id, status }) => [_id, status]));
}

export function tellOfRefusal(services: Pick<Services, "slack" | "engine" | "logger">): OnRefusal {
  return async function* ({ published, cron, as }, { code, message }, reached) {
    // A held lock passes by itself. Anything else needs a change, which its user may be unable to make.
    const people = code === "conflict" ? only(as) : together(only(as), holdersOf("admin"));
    const text = `The schedule "${cron}" of ${published.workflow.name} did not start its run as ${as}, and will try again at its next time. It was told: ${message}`;
    services.logger.warn(text);
    for (const { id } of await services.engine.directory.members(people)) {
      if (reached.includes(id)) continue;
      await sendDirect(services, id, noteOf(text));
      yield id;
    }
  };
}

export function schedulesSection(engine: Engine, schedules: Schedules): OperationsSection {
  return async () => {
    const all = await schedules.list();
    const shown = all
      .sort((one, other) => wasRefused(other) - wasRefused(one) || one.nextAt - other.nextAt)
      .slice(0, SHOWN_IN_OPERATIONS);
    const latest = shown.flatMap(({ fires }) => fires.slice(0, 1));
    return schedulesBlocks(shown, all.length, await statusesOf(engine, latest), Date.now());
  };
}

/** Adds a Schedules button to the workflows of `section`. */
export function listenForSchedules(
  listeners: Listeners,
  schedules: Schedules,
  section: HomeSections["workflows"],
): HomeSections["workflows"] {
  const { engine } = listeners.services;
  listeners.onClick(schedulesAction, (click) =>
    inDialog(async () => {
      const [viewer, all] = await Promise.all([actorOf(click), schedules.list()]);
      const shown = all.filter((one) => one.published.workflow.name === click.value && maySee(viewer, one));
      if (!shown.length)
        return refuse("not_found", "That workflow no longer has a schedule that you may see.");
      const fires = shown.flatMap((one) => one.fires);
      const statuses = await statusesOf(engine, fires);
      const firesEach = Math.max(1, Math.floor(BLOCKS_IN_DIALOG / shown.length) - 1);
      const blocks = shown.flatMap((one) =>
        historyBlocks({ ...one, fires: one.fires.slice(0, firesEach) }, statuses, Date.now()),
      );
      return modal({ title: "Schedules", blocks: blocks.slice(0, BLOCKS_IN_DIALOG) });
    }),
  );

  return async (viewer) => {
    const [extras, published] = await Promise.all([section?.(viewer), engine.library.active()]);
    const scheduled = published.filter(({ workflow }) =>
      workflow.schedules.some((one) => maySee(viewer, one)),
    );
    const names = new Set(scheduled.map(({ workflow }) => workflow.name));
    return {
      top: extras?.top ?? [],
      bottom: extras?.bottom ?? [],
      buttons: (name) => [
        ...(extras?.buttons(name) ?? []),
        ...(names.has(name) ? [button("Schedules", schedulesAction, name)] : []),
      ],
    };
  };
}
