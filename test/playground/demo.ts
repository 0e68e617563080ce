import { onTestFinished } from "vitest";
import { createDatabase } from "../support/database.js";
import { copyExamples } from "../support/examples.js";
import { spawnCli } from "../support/process.js";

/** Runs `threadrun dev` on a copy of the examples. */
export async function startDemo() {
  const dir = copyExamples();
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
