import type { KnownBlock } from "@slack/types";
import { chunk, compact } from "es-toolkit/array";
import { EVENTS_NOTED_AT_ONCE } from "../../engine/rules/evolve/run.js";
import { known, taskOf } from "../../engine/rules/lookup.js";
import { ruleOf } from "../../engine/rules/requests/kinds/index.js";
import type { Call, Entry, Request, RunState, Shown, TaskState } from "../../engine/rules/state.js";
import { changeMessage } from "../authoring/change.js";
import { settledPart, splitMarkdown } from "../markdown.js";
import { offerBlocks } from "../modals/start.js";
import { proseBlocks } from "../prose.js";
import { viewOf } from "../requests/index.js";
import { taskBadges } from "../status.js";
import { plainTitle } from "../tasks.js";
import { code, context, count, date, header, inline, link, listOf, literal, mention } from "../text.js";
import { callLine, isSettled } from "./calls.js";
import { detailsRow, plainQuestionOf, troubleMessages } from "./chat.js";
import { marksOf } from "./marks.js";
import { type Links, type Message, notification } from "./message.js";
import { requestCard, requestHeadline } from "./request.js";
import { resultMessage } from "./result.js";
import { shownInThread, uploadsOfCard } from "./shown.js";
import { planBlocks, planProgress, toolUseBlocks } from "./worker.js";

/** Without `part`, it is known by its place among its entry's messages. */
type Content = Omit<Message, "key" | "place" | "heading"> & { part?: string };
type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

/** Slack refuses a message or a stream at about 11,000 bytes, and a heading may come on top. */
const PART_BYTES = 8000;

export const partKey = (entry: string, part: number | string): string => `entry/${entry}/${part}`;

/** `draft` is what the model has written so far of a reply that is not stored yet. */
export function entryMessages(state: RunState, entry: Entry, links: Links, draft = ""): Message[] {
  const isOfTask = !state.chat && state.sessions.get(entry.session)?.kind !== "consultation";
  const task = isOfTask ? state.tasks.get(entry.task ?? "") : undefined;
  const pass = task && task.pass > 1 ? ` (pass ${task.pass})` : "";
  const contents =
    (state.chat && chatContents(state, entry, draft)) ?? contentsOf(state, entry, links, draft);
  return contents.map(({ part, ...content }, index) => ({
    ...content,
    key: partKey(entry.key, part ?? index),
    place: { kind: "reply", session: entry.session, task: task?.id },
    heading: task && header(plainTitle(task) + pass),
  }));
}

/** Undefined for what a chat shows as any run does. */
function chatContents(state: RunState, entry: Entry, draft: string): Content[] | undefined {
  const signed = (parts: Content[], ...notes: (string | false)[]): Content[] => {
    const smallPrint = [...notes, ...(state.test ? marksOf(state) : [])].filter(Boolean);
    const footer = [...(smallPrint.length > 0 ? [context(...smallPrint)] : []), detailsRow(state)];
    return parts.map((part) =>
      part === parts.at(-1) ? { ...part, blocks: [...part.blocks, ...footer] } : part,
    );
  };
  switch (entry.kind) {
    case "reply": {
      if (entry.state === "abandoned") return undefined;
      if (entry.state === "writing") return reply(entry, draft, false);
      const isAside = state.sessions.get(entry.session)?.kind === "consultation";
      return signed(
        reply(entry, draft, false),
        isAside && "About the request above. Only its buttons decide.",
      );
    }
    case "calls":
      // Reads that went well are in Details.
      return calls(
        state,
        entry,
        (call) => call.risk !== "read" || (isSettled(call) && call.status !== "succeeded"),
      );
    case "request": {
      const question = plainQuestionOf(state, known(state.requests, entry.request));
      const hint = !state.chat?.isDirect && "Mention the bot in your answer.";
      return question === undefined
        ? undefined
        : signed(prose(question), hint).map((part) => ({ ...part, priority: "request" }));
    }
    case "ending":
      if (entry.status === "completed") return signed(prose(entry.text));
      // The message at the run's end gives the cause.
      return state.tasks.get(entry.task ?? "")?.definition.optional && entry.text ? undefined : [];
    case "result":
      return troubleMessages(state);
    default:
      return undefined;
  }
}

function contentsOf(state: RunState, entry: Entry, links: Links, draft: string): Content[] {
  switch (entry.kind) {
    case "reply":
      return reply(entry, draft);
    case "calls":
      return calls(state, entry);
    case "request": {
      const request = state.requests.get(entry.request);
      return request ? [card(state, request, links), ...filesOfCard(state, request)] : [];
    }
    case "say":
      return prose(entry.text);
    case "shown":
      return shownBy(state, taskOf(state, entry), entry.shown);
    case "ending": {
      const { emoji, label } = taskBadges[entry.status];
      const lead = context(`${emoji} *Task ${label.toLowerCase()}*`);
      return prose(entry.text.trim() || "No summary was given.", lead).map((content) => ({
        ...content,
        priority: "result",
      }));
    }
    case "file":
      return file(state, entry.name);
    case "held":
      return [held(state, entry)];
    case "events":
      return [laterEvents(entry)];
    case "notice":
      return [notice(state, entry, links)];
    case "activity":
      return prose(entry.text, context(`🛠️ ${code(entry.worker)}`));
    case "plan":
      return [
        { priority: "progress", text: `Plan: ${planProgress(entry.plan)}`, blocks: planBlocks(entry.plan) },
      ];
    case "tools": {
      const text = notification(`Tools: ${entry.tools.map(({ title }) => title).join(", ")}`);
      return [{ priority: "progress", text, blocks: toolUseBlocks(entry.tools) }];
    }
    case "proposal":
      return [proposal(state, entry)];
    case "result":
      return [resultMessage(state)];
  }
}

function line(trusted: string, text: string): Content {
  return { priority: "progress", text: notification(text), blocks: [context(trusted)] };
}

function notice(state: RunState, { by, text, threads = [] }: EntryOf<"notice">, links: Links): Content {
  const others = threads.map((id) => link(links.thread(id), inline(known(state.sessions, id).name, 60)));
  return {
    ...line(compact([by && mention(by), inline(text, 2500), listOf(others, 10)]).join(" "), text),
    isFinal: true,
  };
}

function partsOf(text: string): string[] {
  return splitMarkdown(text, PART_BYTES).filter((part) => part.trim());
}

function prose(text: string, lead?: KnownBlock): Content[] {
  return partsOf(text).map((part, index) => ({
    priority: "progress",
    text: notification(part),
    blocks: lead && index === 0 ? [lead, ...proseBlocks(part)] : proseBlocks(part),
    isFinal: true,
  }));
}

function reply({ state, text, agent }: EntryOf<"reply">, draft: string, isLabelled = true): Content[] {
  // The label tells the model's words from the product's own.
  const label = context(
    `🤖 ${agent ? `Agent ${code(agent)}` : "Agent"}${state === "abandoned" ? ", interrupted" : ""}`,
  );
  const lead = isLabelled ? label : undefined;
  if (state === "stopped")
    return prose(text, lead).map((content, index, all) =>
      index < all.length - 1
        ? content
        : { ...content, blocks: [...content.blocks, context("⏹️ Stopped here.")] },
    );
  if (state !== "writing") return prose(text, lead);
  return prose(settledPart(draft), lead).map((content, index, all) => {
    // A stream takes only Markdown, so a part with rich text in it grows by edits.
    const [only, ...others] = content.blocks.filter((block) => block !== lead);
    const isStreamed = index === all.length - 1 && only?.type === "markdown" && others.length === 0;
    const stream = isStreamed ? only.text : undefined;
    return { ...content, priority: "streaming", isFinal: false, stream };
  });
}

function calls(state: RunState, entry: EntryOf<"calls">, isShown = (_call: Call) => true): Content[] {
  const all = entry.calls.flatMap((id) => state.calls.get(id) ?? []).filter(isShown);
  const isTurnOpen = all.some(({ id, session = "" }) =>
    state.sessions.get(session)?.turn?.uses.some(({ call }) => call === id),
  );
  const lines = chunk(all, 18).map((batch): Content => {
    // A call that waits for approval has its card, so its line is not worth a message yet.
    const isObsolete = batch.every(({ status }) => status === "awaiting_approval");
    return {
      priority: "progress",
      text: notification(`Tools: ${[...new Set(batch.map(({ tool }) => tool))].join(", ")}`),
      blocks: chunk(batch, 6).map((some) => context(some.map(callLine).join("\n"))),
      isFinal: !isTurnOpen && batch.every(isSettled),
      isObsolete,
    };
  });
  const changes = all.flatMap((call): Content[] => {
    const change = changeMessage(state, call);
    return change ? [{ ...change, part: call.id, priority: "result" }] : [];
  });
  return [...lines, ...changes];
}

function card(state: RunState, request: Request, links: Links): Content {
  return {
    priority: request.outcome ? "closing" : ruleOf(request).audience === "person" ? "request" : "progress",
    text: notification(requestHeadline(state, request)),
    blocks: requestCard(state, request, { isInThread: true, links }),
    isFinal: request.outcome !== undefined && !viewOf(request).mayBeUndone?.(state, request),
  };
}

function filesOfCard(state: RunState, request: Request): Content[] {
  // The request that an Edit replaced has had the same files.
  if (!("shown" in request) || !request.shown || "replaces" in request) return [];
  // An edit that a worker only asks for must not pass for its task's result.
  const name = request.holder.of === "worker" ? "proposed-edit" : taskOf(state, request).definition.id;
  return uploadsOfCard(state, name, request.shown).flatMap((upload, at) =>
    upload ? { priority: "result", text: "", blocks: [], part: `file-${at}`, ...upload } : [],
  );
}

function shownBy(state: RunState, task: TaskState, all: Shown[]): Content[] {
  return all.flatMap((shown, at): Content[] => {
    const { blocks, upload } = shownInThread(state, task, shown);
    const text = notification(shown.title ?? task.definition.title);
    const start: Content = { priority: "result", text, blocks, isFinal: true, part: `shown-${at}` };
    return upload
      ? [start, { priority: "result", text: "", blocks: [], part: `file-${at}`, ...upload }]
      : [start];
  });
}

function proposal({ id: run }: RunState, { key: entry, workflow }: EntryOf<"proposal">): Content {
  const text = `The agent proposes to run ${workflow}. Nothing starts until you check the form and press Start.`;
  const blocks = offerBlocks(text, "Open the form", {
    source: "message",
    workflow,
    proposal: { run, entry },
  });
  return { priority: "result", text: notification(text), blocks, isFinal: true };
}

function file(state: RunState, name: string): Content[] {
  const found = state.files.get(name);
  // Slack takes no empty file.
  if (found?.size === 0)
    return [{ ...line(`📎 ${code(name)} is empty.`, `${name} is empty.`), isFinal: true }];
  // An upload cannot carry its task's heading, so a line goes first.
  const origin = (shown: (text: string) => string): string =>
    found?.overflowOf
      ? `The answer of ${shown(found.overflowOf)} is too large to show, and is saved as the file ${shown(name)}`
      : `${found?.tool ? `${shown(found.tool)} gave` : "The agent wrote"} ${shown(name)}`;
  const lead = { ...line(`📎 ${origin(code)}`, origin(String)), isFinal: true };
  return [lead, { priority: "result", text: "", blocks: [], file: name }];
}

export function uploadFailure({ file: name, fileText }: Message, cause: string): Content {
  const where = fileText
    ? "The transcript, in Details, has what was in it."
    : "The run keeps it, and the API gives it out.";
  const text = `${name} could not be shared here. ${cause} ${where}`;
  return { ...line(`⚠️ ${inline(text, 1000)}`, text), priority: "result" };
}

/** For a part that was shown while it was written, and that the stored reply does not have. */
export function discardedPart(entry: Entry, part: number): Message {
  const text = "The agent's unfinished reply was discarded.";
  return {
    priority: "progress",
    text,
    // A message that is all Markdown can be replaced by rich text only.
    blocks: [literal(text)],
    key: partKey(entry.key, part),
    place: { kind: "reply", session: entry.session },
    isFinal: true,
    isObsolete: true,
  };
}

function held(run: RunState, { from, state, task = "" }: EntryOf<"held">): Content {
  const until = run.tasks.get(task)?.definition.kind === "worker" ? "turn ends" : "next step";
  const fate = {
    held: ["⏸️", `is held until the agent's ${until}.`],
    given: ["📨", "was held, and the agent now has it."],
    unheard: ["⚠️", "was held, but the agent finished before it could read it."],
  }[state];
  const content = line(`${fate[0]} The message from ${mention(from)} ${fate[1]}`, `A message ${fate[1]}`);
  return { ...content, priority: state === "held" ? "result" : "closing", isFinal: state !== "held" };
}

function laterEvents({ count: amount, asOf }: EntryOf<"events">): Content {
  const text = `${amount < EVENTS_NOTED_AT_ONCE ? "" : "At least "}${count(amount, "more event")} came for this run`;
  return line(`🔔 ${text}, as of ${date(asOf)}.`, `${text}.`);
}
