import { writeFile } from "node:fs/promises";
import { format, resolveConfig } from "prettier";
import { jsonSchemas } from "./sources.js";

for (const [name, schema] of Object.entries(jsonSchemas)) {
  const file = new URL(name, import.meta.url);
  await writeFile(
    file,
    await format(JSON.stringify(schema), { ...(await resolveConfig(file)), parser: "json" }),
  );
}
