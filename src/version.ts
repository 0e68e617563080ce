import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../engine/workflow/json-text.js";
import { packageRoot } from "./package-root.js";

export const { version } = parseJson(readFileSync(join(packageRoot, "package.json"), "utf8")) as {
  version: string;
};
