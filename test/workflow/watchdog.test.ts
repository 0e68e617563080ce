import { execFile } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";

/** It stops itself in the middle of the expression, at the first reading of `inputs`. */
const program = `
import { writeSync } from "node:fs";
import { holds } from "./engine/workflow/expression.ts";
let hasPaused = false;
const inputs = {
  get hosts() {
    if (!hasPaused) {
      hasPaused = true;
      writeSync(2, "pausing");
      process.kill(process.pid, "SIGSTOP");
    }
    return Array(20000).fill("web");
  },
};
console.log(holds("inputs.hosts.all(host, host == 'web')", { inputs, vars: {}, run: {}, tasks: {} }));
`;

test("a pause of the process does not count against an expression", async () => {
  const running = promisify(execFile)(process.execPath, [
    "--import",
    "tsx",
    "--input-type=module",
    "-e",
    program,
  ]);
  await once(running.child.stderr!, "data");

  await sleep(1500);
  running.child.kill("SIGCONT");

  expect(await running).toEqual({ stdout: "true\n", stderr: "pausing" });
});
