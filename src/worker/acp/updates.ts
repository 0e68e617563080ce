// Gathers an agent's session updates into activities for the thread.
import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { pickBy } from "es-toolkit/object";
import type { Details, ReportBody } from "../../api/worker-schemas.js";
import { clean, KEPT_LENGTH, oneTitle, pullRequestsIn, tail, withLinks } from "../ending.js";
import { titleOf } from "./action.js";

type Activity = ReportBody<"activity">;

/** Within what one report takes. */
const LONGEST_TEXT = 8000;
const MOST_TOOLS = 50;
const MOST_PLAN_ITEMS = 100;
/** A message has no mark at its end, nor need a call have one at its start, so each is shown after this long. */
const RESTS = 3000;

export class Updates {
  /** The agent's latest message, which in the end is its result. */
  message = "";
  firstCharacter: string | undefined;
  /** The session's whole cost in USD, if the agent has told it. */
  cost: number | undefined;
  private isMessageOver = true;
  private messageId: string | null | undefined;
  private unshown = "";
  private writtenAt = 0;
  private queue: Activity[] = [];
  private readonly calls = new Map<string, ToolCallUpdate>();
  /** By id, since when each call has waited that has neither a line in the thread nor a card. */
  private readonly unannounced = new Map<string, number>();
  private readonly answered = new Set<string>();

  constructor(public details: Details) {
    this.queue.push({ details });
  }

  take(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk": {
        const { content, messageId } = update;
        if (messageId && this.messageId && messageId !== this.messageId) this.endMessage();
        this.messageId = messageId;
        if (content.type === "text") this.write(content.text);
        else if (content.type === "resource_link") this.link([content.uri]);
        else this.write(`\n(The agent sent ${content.type} content, which is not shown here.)\n`);
        return;
      }
      case "tool_call":
        this.endMessage();
        // An agent may use an id again, and the new call must inherit nothing.
        if (this.answered.delete(update.toolCallId) || isOver(this.calls.get(update.toolCallId)))
          this.calls.delete(update.toolCallId);
        this.merge(update);
        return;
      case "tool_call_update":
        this.merge(update);
        return;
      case "plan": {
        const entries = update.entries.slice(0, MOST_PLAN_ITEMS);
        const plan = entries.map(({ content, status }) => ({ text: oneTitle(content) || "…", status }));
        this.last().plan = plan;
        return;
      }
      case "usage_update":
        if (update.cost?.currency.toUpperCase() === "USD") this.cost = update.cost.amount;
        return;
      case "notice":
        this.say(`⚠️ ${[update.title, update.description].filter(Boolean).join(" ")}`);
        return;
      default:
    }
  }

  /** An update, like a permission request, holds only what has changed. */
  private merge(update: ToolCallUpdate): void {
    const id = update.toolCallId;
    const before = this.calls.get(id);
    const call = { toolCallId: id, ...before, ...pickBy(update, (value) => (value ?? null) !== null) };
    const { status, title, kind } = call;
    this.calls.set(id, isOver(call) ? { toolCallId: id, status, kind, title: titleOf(call) } : call);
    for (const part of update.content ?? [])
      if (part.type === "content" && part.content.type === "resource_link") this.link([part.content.uri]);
    // One that has not begun may be about to ask, and its line belongs below its card.
    if (!status || status === "pending") {
      if (!before) this.unannounced.set(id, Date.now());
    } else if (status !== before?.status || title !== before.title) this.showCall(call);
  }

  /** Takes in a permission request. The function that it gives is to be called once that is answered. */
  ask(update: ToolCallUpdate): () => void {
    this.endMessage();
    this.merge(update);
    this.unannounced.delete(update.toolCallId);
    return () => void this.answered.add(update.toolCallId);
  }

  private showCall(call: ToolCallUpdate): void {
    const { toolCallId: id, status } = call;
    this.unannounced.delete(id);
    const use = { id: tail(id, 200) || "-", title: titleOf(call), status: status ?? "pending" };
    const { tools = [] } = this.last();
    if (tools.length >= MOST_TOOLS) this.queue.push({ tools: [use] });
    else this.last().tools = [...tools, use];
  }

  callOf(toolCallId: string): ToolCallUpdate {
    return this.calls.get(toolCallId) ?? { toolCallId };
  }

  endMessage(): void {
    this.showMessage();
    this.isMessageOver = true;
  }

  say(text: string): void {
    const pieces = clean(text).match(new RegExp(`.{1,${LONGEST_TEXT}}`, "gsu")) ?? [];
    for (const piece of pieces) if (piece.trim()) this.queue.push({ text: piece });
  }

  note(details: Details): void {
    this.details = { ...this.details, ...details };
    this.last().details = this.details;
  }

  /** What is new since the last call. */
  activities(isLast = false): Activity[] {
    const hasRested = (since: number): boolean => isLast || Date.now() - since > RESTS;
    for (const [id, since] of this.unannounced) if (hasRested(since)) this.showCall(this.callOf(id));
    if (hasRested(this.writtenAt)) this.showMessage();
    return this.queue.splice(0);
  }

  /** The last message as the task's summary, so that it is not shown twice. One that is too long is shown as usual. */
  summary(): string | undefined {
    const text = clean(this.message);
    this.link(pullRequestsIn(text));
    if (text.length <= LONGEST_TEXT) this.unshown = "";
    this.endMessage();
    return tail(text, LONGEST_TEXT) || undefined;
  }

  private write(text: string): void {
    if (this.isMessageOver) [this.message, this.firstCharacter, this.isMessageOver] = ["", undefined, false];
    this.firstCharacter ??= /\S/.exec(text)?.[0];
    this.message = (this.message + text).slice(-KEPT_LENGTH);
    this.unshown = tail(this.unshown + text, KEPT_LENGTH);
    this.writtenAt = Date.now();
  }

  private showMessage(): void {
    this.say(this.unshown);
    this.link(pullRequestsIn(this.unshown));
    this.unshown = "";
  }

  private link(found: string[]): void {
    const details = withLinks(this.details, found);
    if (details !== this.details) this.note(details);
  }

  /** The thread shows an activity's text before its plan and tools, so those can join the text before them. */
  private last(): Activity {
    if (this.queue.length === 0) this.queue.push({});
    return this.queue.at(-1) as Activity;
  }
}

const isOver = (call?: ToolCallUpdate): boolean => call?.status === "completed" || call?.status === "failed";
