// Turns a run's state into the messages of its threads. Pure.
import { partition } from "es-toolkit/array";
import { isUnseen } from "../../engine/rules/requests/expiry.js";
import type { Entry, RunState } from "../../engine/rules/state.js";
import { workingLine } from "../../views/thread/chat.js";
import { discardedPart, entryMessages, partKey } from "../../views/thread/entries.js";
import type { Links, Message } from "../../views/thread/message.js";

/** The entries that may look different than they did at the position `since`. */
export function changedEntries(state: RunState, since: number): Entry[] {
  return [...state.entries.values()].filter((entry) => entry.changed > since || dependsOnMore(state, entry));
}

/** Whether it shows what changes apart from it: a partial reply, a link, a deadline yet to be set, or a call settled after the end. */
function dependsOnMore(state: RunState, entry: Entry): boolean {
  if (entry.kind === "reply") return entry.state === "writing";
  if (entry.kind === "result") return true;
  const request = entry.kind === "request" ? state.requests.get(entry.request) : undefined;
  if (request && isUnseen(request)) return true;
  return request?.kind === "approval" && request.consultation !== undefined && !request.outcome;
}

/** What a model has written so far of a reply, and whom it answers. */
export interface PartialReply {
  text: string;
  recipient?: string;
}

/** `partials` is by step. `exists` tells whether a message was drawn before. */
export function renderEntry(
  state: RunState,
  entry: Entry,
  links: Links,
  partials: ReadonlyMap<string, PartialReply>,
  exists: (key: string) => boolean,
): Message[] {
  if (entry.kind !== "reply") return entryMessages(state, entry, links);
  const { text, recipient } = partials.get(entry.step) ?? {};
  const messages = entryMessages(state, entry, links, text).map((one): Message => ({ ...one, recipient }));
  // The finished reply may have fewer parts than were shown while it was written.
  while (entry.state !== "writing" && exists(partKey(entry.key, messages.length)))
    messages.push(discardedPart(entry, messages.length));
  return messages;
}

/** A chat's changed entries, with the line that says that it is at work in its place among them. */
export function renderChat(
  state: RunState,
  changed: Entry[],
  render: (entry: Entry) => Message[],
  exists: (key: string) => boolean,
): Message[] {
  const all = [...state.entries.values()];
  const starts = [undefined, ...all.filter(({ kind }) => kind === "request")];
  const latest = starts.pop();
  const over = starts.map((start) => workingLine(state, start, false)).filter(({ key }) => exists(key));
  const later = new Set(all.slice(latest ? all.indexOf(latest) + 1 : 0));
  const [below, above] = partition(changed, (entry) => later.has(entry));
  return [...over, ...above.flatMap(render), workingLine(state, latest, true), ...below.flatMap(render)];
}
