import type { ConfirmationDialog, KnownBlock } from "@slack/types";
import { groupBy } from "es-toolkit/array";
import { type Actor, holdsAny, isAdmin } from "../../engine/rules/people.js";
import type { Source } from "../../engine/rules/state.js";
import type { RunRecord } from "../../engine/store/records.js";
import { runButton } from "../actions.js";
import { dotted, elapsed, lines } from "../layout.js";
import { badge, runBadges } from "../status.js";
import { actions, code, confirmation, date, inline, link, mention, section } from "../text.js";

/** What a list needs besides its runs. */
export interface ListFacts {
  viewer: Actor;
  /** The present names of the published workflows, by the lower case of any name that they have had. */
  names: Map<string, string>;
  /** The address of each run's thread. */
  links: Map<string, string | undefined>;
}

export const sourceLabels: Record<Source, string> = {
  command: "Slash command",
  home: "App Home",
  shortcut: "Message shortcut",
  message: "Message",
  schedule: "Schedule",
  api: "API",
  event: "Event",
  follow_up: "Follow-up",
  playground: "Playground",
};

/** Linked runs stand together, at the place of the first of them in `runs`. At most two blocks a run. */
export function runRows(runs: RunRecord[], facts: ListFacts): KnownBlock[] {
  return Object.values(groupBy(runs, ({ conversation }) => conversation)).flatMap((linked) =>
    linked.flatMap((run, index) => runRow(run, facts, index > 0)),
  );
}

function runRow(run: RunRecord, { viewer, names, links }: ListFacts, isUnderAnother: boolean): KnownBlock[] {
  const target = { run: run._id };
  const isInside = holdsAny(viewer, run.invited ?? run.participants) || run.watchers.includes(viewer.id);
  const isClosedToViewer = run.audience === "participants" && !isInside;
  const name = link(isClosedToViewer ? undefined : links.get(run._id), inline(run.workflow, 80));
  const title = `${isUnderAnother ? "↳ " : ""}*${name}*${run.version === null ? "" : ` v${run.version}`}`;
  const text = lines(
    dotted(
      title + presentName(run, names),
      badge(runBadges[run.status]) + (run.hold === "channel" ? " for its private channel" : ""),
      run.isTest && "Test",
      run.isMocked && "Mocked",
    ),
    run.brief && inline(run.brief, 80),
    dotted(
      mention(run.initiator),
      date(run.startedAt),
      run.finishedAt !== undefined && `took ${elapsed(run.finishedAt - run.startedAt)}`,
      sourceLabels[run.source],
      (isUnderAnother || run.conversation !== run._id) && "Linked",
      code(run._id),
    ),
  );
  const row = section(text, runButton("details", target));
  const mayWatch = isClosedToViewer && isAdmin(viewer) && run.finishedAt === undefined;
  return mayWatch ? [row, actions([runButton("watch", target, { confirm: confirmWatching(run) })])] : [row];
}

/** The list is redrawn after a click, so a second one may land on another run's button. */
const confirmWatching = ({ workflow, initiator }: RunRecord): ConfirmationDialog =>
  confirmation(
    "Watch this run?",
    `You join the private channel of ${workflow}, which ${initiator.name} started. Its participants will see that.`,
    "Watch",
  );

function presentName(run: RunRecord, names: ListFacts["names"]): string {
  const present = names.get(run.workflow.toLowerCase());
  if (run.isTest || present === run.workflow) return "";
  return present === undefined ? " (not published now)" : ` (now ${inline(present, 80)})`;
}
