// The dialogs of Try again and Follow up.
import type { KnownBlock, ModalView } from "@slack/types";
import { chunk, compact } from "es-toolkit/array";
import { wasSent } from "../../engine/rules/lookup.js";
import { firstFilesOf } from "../../engine/rules/files.js";
import type { Origin, RunState } from "../../engine/rules/state.js";
import type { Fields, JsonObject } from "../../engine/workflow/types.js";
import { formBlocks } from "../forms/render.js";
import { lines } from "../layout.js";
import { modal } from "../modals/modal.js";
import { code, context, count, inline, listOf, section } from "../text.js";
import { callLines } from "../thread/calls.js";
import { followUpInBrief } from "../thread/follow-up.js";
import { argumentsInBrief } from "../thread/values.js";

/** What a linked run would run. A test run's is a draft, and has no version. */
export type Successor = Pick<Origin, "workflow" | "version">;

export const againDialogs = { retry: "again.retry", follow_up: "again.follow_up" } as const;

/** The spaces keep these apart from the name of any input. */
export const messageField = "follow-up message";
export const timeField = "follow-up time";

export const followUpFields: Fields = {
  [messageField]: {
    type: "string",
    format: "multiline",
    title: "Message",
    description: "The new run's agents and approvers read this, and it is shown on the run's card.",
    optional: true,
  },
  [timeField]: {
    type: "string",
    format: "date-time",
    title: "When",
    description: "Leave it empty to start now.",
    optional: true,
  },
};

const WRITES_PER_BLOCK = 6;
const MOST_WRITES = 60;

/** `schema` is set when today's version does not take the old inputs as they are. */
export function retryView(state: RunState, today: Successor, schema?: JsonObject): ModalView {
  const done = [...writeBlocks(state), ...workerBlocks(state)];
  return againModal("Try again", againDialogs.retry, state, today, [
    ...(done.length > 0 ? done : [section(`The earlier run made no ${state.test ? "real " : ""}writes.`)]),
    ...inputBlocks(state, schema),
    ...carriedBlocks(state),
  ]);
}

export const followUpView = (state: RunState, today: Successor, schema: JsonObject): ModalView =>
  againModal("Follow up", againDialogs.follow_up, state, today, formBlocks(schema, state.inputs));

function againModal(
  title: string,
  id: string,
  state: RunState,
  today: Successor,
  body: KnownBlock[],
): ModalView {
  const blocks = [introduction(state, today), ...body, audience(state, today)];
  return modal({ title, submit: title, close: "Cancel", callbackId: id, metadata: state.id, blocks });
}

function inputBlocks({ inputs }: RunState, schema: JsonObject | undefined): KnownBlock[] {
  const changed = section("*The workflow's inputs have changed.* Check them before you start.");
  if (schema) return [changed, ...formBlocks(schema, inputs)];
  const same = argumentsInBrief(inputs, 1000);
  return same ? [section(`*The same inputs*\n${same}`)] : [];
}

function introduction(state: RunState, { workflow, version }: Successor): KnownBlock {
  const change = version === state.version ? "" : `, which used v${state.version}`;
  const name = `*${inline(workflow.name)}*`;
  const what =
    version === null ? `a test run of ${name} as it is now, with the same mocks,` : `${name} v${version}`;
  return section(
    `This starts ${what} from its first task, in your name, linked to the earlier run${change}.`,
  );
}

/** What else the earlier run began with. */
function carriedBlocks(state: RunState): KnownBlock[] {
  const files = firstFilesOf(state).map(({ name }) => code(name, 80));
  return [
    ...(files.length > 0 ? [section(`*The same files*\n${listOf(files, 10)}`)] : []),
    ...followUpInBrief(state, 500),
    ...(state.context ? [context("Its agents are given the same context as the earlier run's.")] : []),
  ];
}

function audience(state: RunState, { workflow }: Successor): KnownBlock {
  const isOpen = state.audience === "channel" && workflow.audience === "channel";
  return context(
    isOpen
      ? `Readable by everyone in <#${state.channel}>`
      : "Readable by you, admins, the listed participants whom the earlier run admitted, and whoever it asks to approve or answer",
    `Environment ${code(state.environment.name)}`,
  );
}

function writeBlocks(state: RunState): KnownBlock[] {
  const writes = [...state.calls.values()].filter(
    (call) => call.risk !== "read" && wasSent(call) && !call.isMocked,
  );
  if (writes.length === 0) return [];
  const all = callLines(writes);
  const shown = all.slice(0, MOST_WRITES);
  const more = all.length - shown.length;
  const warning = `⚠️ *The earlier run sent ${count(writes.length, "write")}.* Nothing is undone, and the new run may do the same again.`;
  return compact([
    section(warning),
    ...chunk(shown, WRITES_PER_BLOCK).map((some) => section(lines(...some))),
    more > 0 && context(`${more} more are in Details, under Tool invocations.`),
    all.length < writes.length && context("The transcript, in Details, has each of them."),
  ]);
}

/** What a worker does passes no gateway, so the log cannot list it. */
function workerBlocks({ requests }: RunState): KnownBlock[] {
  const taken = [...requests.values()].filter((work) => work.kind === "worker" && work.claim);
  const tasks = count(new Set(taken.map(({ task }) => task)).size, "task");
  const warning = `⚠️ *A worker took ${tasks} of the earlier run.* What it changed is not listed here, and may be done again.`;
  return taken.length > 0 ? [section(warning)] : [];
}
