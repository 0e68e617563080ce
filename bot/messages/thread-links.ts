import { setTimeout as sleep } from "node:timers/promises";
import { escape, link, section } from "../../views/text.js";
import type { Outcome } from "../reply.js";
import type { Services } from "../services.js";

/** A thread that the message itself has opened is yet to be posted. After this long the note goes without its link. */
const WAIT_MS = 2000;

/** Where a note sends someone to a consultation, its name becomes a link. */
export async function withThreadLink(
  { engine, delivery }: Services,
  run: string,
  outcome: Outcome,
): Promise<Outcome> {
  const note = outcome.ok && outcome.note;
  if (!note) return outcome;
  const sessions = [...((await engine.read(run))?.sessions.values() ?? [])];
  const named = sessions.find(({ kind, name }) => kind === "consultation" && note.includes(`“${name}”`));
  if (!named) return outcome;
  for (const until = Date.now() + WAIT_MS; Date.now() < until; await sleep(100)) {
    const address = await delivery.permalink(run, named.id);
    if (!address) continue;
    return {
      ...outcome,
      blocks: [section(escape(note).replace(`“${named.name}”`, link(address, named.name)))],
    };
  }
  return outcome;
}
