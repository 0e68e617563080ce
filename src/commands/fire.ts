import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { Deliveries } from "../../engine/triggers/deliveries.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import { Problem } from "../api/problem.js";
import { eventIn } from "../hooks/route.js";
import { withEngine } from "./offline.js";
import { UsageError } from "./usage-error.js";

function headerOf(typed: string): [string, string] {
  const [, name, value = ""] = /^([\w-]+)\s*:\s*(.*)$/.exec(typed) ?? [];
  if (!name) throw new UsageError(`${quoted(typed)} is not a header. Write it like "x-github-event: push".`);
  return [name.toLowerCase(), value];
}

/** It needs no signature: whoever holds the database is trusted as an admin. */
export async function runFire(
  webhook: string,
  file: string,
  { dir, header = [] }: { dir: string; header?: string[] },
): Promise<number> {
  const headers = Object.fromEntries(header.map(headerOf));
  const event = await (file === "-" ? buffer(process.stdin) : readFile(file))
    .then(eventIn)
    .catch((error: Error) => {
      throw new UsageError(
        error instanceof Problem ? error.message : `${file} cannot be read: ${error.message}`,
      );
    });
  await withEngine(dir, async ({ engine, database, config: { webhooks } }) => {
    if (!Object.hasOwn(webhooks, webhook)) {
      const fix = suggestion(webhook, Object.keys(webhooks), "Add it under webhooks in threadrun.yml.");
      throw new UsageError(`There is no webhook ${quoted(webhook)}. ${fix}`);
    }
    await new Deliveries(engine, database.connection).receive({ sender: { webhook }, event, headers });
  });
  console.log("Stored. A server takes it up within seconds, and Operations shows what came of it.");
  return 0;
}
