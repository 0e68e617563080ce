import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { onTestFinished } from "vitest";
import { createDatabase } from "../support/database.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";

/** Runs `threadrun dev` on a copy of the examples. */
export async function startDemo() {
  const dir = writeFolder();
  const isShipped = (path: string) => !/^(\.|notice-)/.test(basename(path));
  cpSync(join(import.meta.dirname, "../../examples"), dir, { recursive: true, filter: isShipped });
  const { uri, drop } = await createDatabase();
  const dev = spawnCli(dir, ["dev"], { MONGODB_URI: uri, PORT: "0" });
  onTestFinished(async () => {
    dev.child.kill();
    await dev.ended;
    await drop();
  });
  const [url] = await dev.prints(/(?<=Open )http:\S+/);
  return { dir, url };
}
