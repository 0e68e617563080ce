import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Channel,
  type Group,
  keyOf,
  type Message,
  type SlackFile,
  type User,
  type View,
} from "./model.js";
import type { Workspace } from "./workspace.js";

const SAVE_DELAY_MS = 200;

interface Saved {
  users: User[];
  groups: Group[];
  channels: Channel[];
  messages: Message[];
  files: SlackFile[];
  homes?: [string, View][];
  modals?: [string, View[]][];
  readUpTo?: [string, string][];
}

const bytesPath = (path: string, { id }: SlackFile): string => join(`${path}.files`, id);

/** Loads the workspace from `path` and saves it as it changes. Returns a function that saves a last time. */
export function keepInFile(workspace: Workspace, path: string): () => void {
  if (existsSync(path)) load(workspace, path);
  mkdirSync(`${path}.files`, { recursive: true });
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    clearTimeout(timer);
    timer = undefined;
    save(workspace, path);
  };
  const schedule = (): void => void (timer ??= setTimeout(flush, SAVE_DELAY_MS));
  workspace.on("change", schedule);
  return () => {
    workspace.off("change", schedule);
    flush();
  };
}

function load(workspace: Workspace, path: string): void {
  try {
    const saved: Saved = JSON.parse(readFileSync(path, "utf8"));
    workspace.users = saved.users;
    workspace.groups = saved.groups;
    for (const channel of saved.channels) workspace.channels.set(channel.id, channel);
    for (const message of saved.messages) workspace.messages.set(keyOf(message), message);
    for (const [user, home] of saved.homes ?? []) workspace.homes.set(user, home);
    for (const [user, stack] of saved.modals ?? []) workspace.modals.set(user, stack);
    for (const [reader, ts] of saved.readUpTo ?? []) workspace.readUpTo.set(reader, ts);
    for (const file of saved.files)
      workspace.files.set(file.id, { file, bytes: readFileSync(bytesPath(path, file)) });
  } catch (cause) {
    throw new Error(`${path} is not a saved playground. Delete it to start with an empty one.`, { cause });
  }
}

function save(workspace: Workspace, path: string): void {
  // An upload's bytes are written once, when they have arrived, and not with every change.
  const files = [...workspace.files.values()].filter(({ bytes }) => bytes.length > 0);
  for (const { file, bytes } of files) {
    if (!existsSync(bytesPath(path, file))) writeFileSync(bytesPath(path, file), bytes, { mode: 0o600 });
  }
  const saved: Saved = {
    users: workspace.users,
    groups: workspace.groups,
    channels: [...workspace.channels.values()],
    messages: workspace.history(),
    files: files.map(({ file }) => file),
    homes: [...workspace.homes],
    modals: [...workspace.modals],
    readUpTo: [...workspace.readUpTo],
  };
  writeFileSync(`${path}.new`, JSON.stringify(saved), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}
