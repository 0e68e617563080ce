import { threadOf } from "../lookup.js";
import type { Entry, EntryContent, RunState } from "../state.js";

export interface EntryOptions {
  key?: string;
  session?: string;
  task?: string;
}

export function addEntry(
  state: RunState,
  content: EntryContent,
  { key, session, task }: EntryOptions = {},
): Entry {
  const entry: Entry = {
    ...content,
    key: key ?? `e${state.entries.size + 1}`,
    session: threadOf(state, session),
    task,
    at: state.updatedAt,
    changed: state.position,
  };
  state.entries.set(entry.key, entry);
  return entry;
}

export function changeEntry(
  state: RunState,
  key: string | undefined,
  change: Partial<EntryContent> = {},
): void {
  const entry = key === undefined ? undefined : state.entries.get(key);
  if (entry) Object.assign(entry, change, { changed: state.position });
}
