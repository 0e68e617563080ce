// Finds out what expressions ask for: who a person is, what a file says, and where the run's thread is.
import { setTimeout as sleep } from "node:timers/promises";
import { uniqBy } from "es-toolkit/array";
import { Texts } from "../documents/texts.js";
import type { Blobs, Directory, ThreadUrl } from "../ports.js";
import type { LookedUp } from "../rules/commands.js";
import { personOf } from "../rules/people.js";
import type { RunFile, RunState } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import { type Found, keyOf, type Lookup, LookupsNeeded, nobody } from "../workflow/cel-lookups.js";
import { quoted } from "../workflow/suggest.js";
import type { People } from "../workflow/types.js";
import type { Writer } from "./writer.js";

/** The text goes into the log, and onto an approval's card. */
const MOST_TEXT_BYTES = 2 ** 20;
const THREAD_POLL_MS = 100;
const THREAD_POLLS = 50;

interface Sources {
  directory: Directory;
  blobs: Blobs;
  redactor: Redactor;
  writer: Writer;
  threadUrl?: ThreadUrl;
}

/** A guest's email is not verified by the workspace, so it names nobody here either. */
export async function findPerson(directory: Directory, lookup: Lookup): Promise<LookedUp> {
  const actor = await directory.actor(lookup.name);
  const counts = actor && (actor.isMember || !lookup.name.includes("@"));
  return {
    type: "looked_up",
    lookup,
    found: counts ? { value: { email: "", ...personOf(actor) } } : nobody(lookup.name),
  };
}

/** The users and groups that stand for nobody; undefined if there are none. */
export async function strangersAmong(directory: Directory, people?: People): Promise<string[] | undefined> {
  const strangers: string[] = [];
  for (const user of people?.users ?? []) if (!(await directory.actor(user))) strangers.push(user);
  for (const group of people?.groups ?? [])
    if ((await directory.members({ users: [], groups: [group] })).length === 0) strangers.push(group);
  return strangers.length > 0 ? strangers : undefined;
}

export class Lookups {
  private readonly texts: Texts;

  constructor(private readonly sources: Sources) {
    this.texts = new Texts(sources.blobs);
  }

  /** Undefined if there is no answer yet. Rejects if Slack or the database cannot be asked. */
  async find(state: RunState, lookup: Lookup): Promise<LookedUp | undefined> {
    if (lookup.kind === "person") return findPerson(this.sources.directory, lookup);
    const found = await (lookup.kind === "url"
      ? this.urlOf(state)
      : this.textOf(state.files.get(lookup.name)));
    return found && { type: "looked_up", lookup, found };
  }

  /** Sends a command again once the run has what it lacked to judge it. */
  async answering<Value>(run: string, send: () => Promise<Value>): Promise<Value> {
    const { writer } = this.sources;
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      const state = await writer.peek(run, (current) => current);
      const tell = async (lookup: Lookup): Promise<void> => {
        const notice = state && (await this.find(state, lookup).catch(() => undefined));
        if (!notice) throw error;
        await writer.report(run, notice);
      };
      await Promise.all(uniqBy(error.lookups, keyOf).map(tell));
      return this.answering(run, send);
    }
  }

  /** Clean-up must not wait for a thread that Slack does not take, so it makes do with the channel. */
  private async urlOf(state: RunState): Promise<Found | undefined> {
    for (let poll = 0; poll < THREAD_POLLS; poll++) {
      const url = await this.sources.threadUrl?.(state.id).catch(() => undefined);
      if (url) return { value: url };
      await sleep(THREAD_POLL_MS, undefined, { ref: false });
    }
    const isCleaningUp = [...state.ready, ...state.active].some(({ isFinally }) => isFinally);
    return isCleaningUp ? { value: `https://slack.com/app_redirect?channel=${state.channel}` } : undefined;
  }

  private async textOf(file: RunFile | undefined): Promise<Found | undefined> {
    if (!file || file.status === "fetching") return undefined;
    const name = quoted(file.name);
    if (!file.blob) return { problem: `${name} could not be stored` };
    const opened = await this.texts.open(file.name, file.blob);
    if ("problem" in opened) return { problem: `${name} ${opened.problem}` };
    if (opened.size > MOST_TEXT_BYTES)
      return { problem: `${name} is over the limit of 1 MB that fileText reads` };
    const text = opened.size > 0 ? new TextDecoder().decode(await opened.read(0, opened.size)) : "";
    return { value: this.sources.redactor.json(text.replaceAll("\r\n", "\n")) };
  }
}
