import { fileURLToPath } from "node:url";

/** The folder with package.json: one level above this source file, two above its build in dist/. */
export const packageRoot = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../" : "../../", import.meta.url),
);
