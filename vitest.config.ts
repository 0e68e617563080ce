import { defineConfig } from "vitest/config";
import { SlowFirst } from "./test/support/sequencer.js";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    setupFiles: ["test/support/each-file.ts"],
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 90_000,
    // Most of a test's time goes on waiting for other processes.
    maxWorkers: 6,
    sequence: { sequencer: SlowFirst },
    execArgv: ["--max-semi-space-size=64"],
    expect: { poll: { timeout: 20_000 } },
  },
});
