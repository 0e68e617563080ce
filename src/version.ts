import { createRequire } from "node:module";
import { join } from "node:path";
import { packageRoot } from "./package-root.js";

// Not with `parseJson`, whose libraries `--help` would have to load.
export const { version } = createRequire(import.meta.url)(join(packageRoot, "package.json")) as {
  version: string;
};
