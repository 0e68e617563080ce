// Searches services.log. While the file state/logs.down exists, this server is dead.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { serve, statePath } from "./local.mjs";

function dieIfDown() {
  if (!existsSync(statePath("logs.down"))) return;
  console.error("The log store is down. Delete state/logs.down to bring it back.");
  process.exit(1);
}

dieIfDown();
serve("logs", {
  search: {
    description: "Gives the log lines that contain a text.",
    input: { text: z.string() },
    run({ text }) {
      dieIfDown();
      const lines = readFileSync(join(import.meta.dirname, "services.log"), "utf8").split("\n");
      return { lines: lines.filter((line) => line && line.toLowerCase().includes(text.toLowerCase())) };
    },
  },
});
