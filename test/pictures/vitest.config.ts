import { defineConfig } from "vitest/config";
import base from "../../vitest.config.js";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/pictures/{readme,gallery}.ts"],
    // Both build the page.
    fileParallelism: false,
    testTimeout: 600_000,
  },
});
