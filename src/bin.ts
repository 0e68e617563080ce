#!/usr/bin/env node
import { runCli } from "./cli.js";

// The reader of a pipe has had enough, as with `| head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

const code = await runCli(process.argv);
// Libraries leave timers behind, so we exit ourselves, once all output has left.
process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
