// The built-in tools that need I/O. The step that asks for one also runs it.
import type { Logger } from "pino";
import { z } from "zod";
import type { Config } from "../config.js";
import type { Blobs, StepOrder } from "../ports.js";
import type { Errand } from "../rules/commands.js";
import type { Part } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import type { Json } from "../workflow/types.js";
import { listFiles, readFile, writeFile } from "./files.js";
import { Knowledge } from "./knowledge.js";
import { refusal } from "./pages.js";
import { BYTES_PER_TOKEN } from "./usage.js";

const LARGEST_PAGE = 32_000;
const PAGES_PER_CONTEXT = 8;

const offset = z.coerce.number().int().min(0).default(0);
const reading = z.object({ name: z.string(), offset });
const writing = z.object({
  name: z
    .string()
    .trim()
    .regex(/^(?!\.+$)[^/\\\p{Cc}]{1,200}$/u, "Give a file name without folders"),
  content: z.string().min(1, "Slack cannot show an empty file"),
});
const searching = z.object({ query: z.string().trim().min(1).max(500) });
const citing = z.object({ path: z.string().trim(), offset });

export type Errands = (
  parts: Part[],
  order: StepOrder,
  contextTokens: number,
) => Promise<Record<number, Errand>>;

export function createErrands(config: Config, blobs: Blobs, redactor: Redactor, log: Logger): Errands {
  const knowledge = new Knowledge(config.dir, redactor, log);

  return async (parts, { run, offers, files, knowledge: linked }, contextTokens) => {
    const pageBytes = Math.min(
      LARGEST_PAGE,
      Math.ceil((contextTokens * BYTES_PER_TOKEN) / PAGES_PER_CONTEXT),
    );
    const paging = { pageBytes, redactor };
    const errands: Record<number, Errand> = {};

    function usedBytes(): number {
      const written = Object.values(errands).map(({ file }) => file?.blob.size ?? 0);
      const held = files.map(({ size, status }) => (status === "failed" ? 0 : size));
      return [...written, ...held].reduce((sum, size) => sum + size, 0);
    }

    async function perform(tool: string, input: Json): Promise<Errand | undefined> {
      switch (tool) {
        case "list_files":
          return listFiles(files);
        case "read_file": {
          const args = reading.parse(input);
          return readFile({ files, blobs }, args.name, args.offset, paging);
        }
        case "write_file": {
          const args = writing.parse(input);
          return writeFile(
            { run, blobs, limits: config.limits, usedBytes: usedBytes() },
            args.name,
            args.content,
          );
        }
        case "search_knowledge":
          return knowledge.search(linked, searching.parse(input).query, paging);
        case "read_knowledge": {
          const args = citing.parse(input);
          return knowledge.read(linked, args.path, args.offset, paging);
        }
        default:
          return undefined;
      }
    }

    for (const [index, part] of parts.entries()) {
      if (part.type !== "tool" || !offers.some(({ name }) => name === part.name)) continue;
      const errand = await perform(part.name, part.input).catch((error: Error) =>
        error instanceof z.ZodError
          ? refusal(`The arguments of ${part.name} are wrong:\n${z.prettifyError(error)}`)
          : refusal(`${part.name} failed: ${error.message}.`),
      );
      if (errand) errands[index] = { ...errand, text: redactor.text(errand.text) };
    }
    return errands;
  };
}
