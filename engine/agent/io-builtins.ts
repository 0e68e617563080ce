// The built-in tools that need I/O. The step that asks for one also runs it.
import type { Logger } from "pino";
import { Texts } from "../documents/texts.js";
import type { Blobs, StepOrder } from "../ports.js";
import { type Builtin, type InputOf, isBuiltin, parseInput } from "../rules/agents/builtins.js";
import type { BuiltinResult } from "../rules/commands.js";
import type { Part } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import type { Json } from "../workflow/types.js";
import { listFiles, readFile, writeFile } from "./files.js";
import { Knowledge } from "./knowledge.js";
import { type Paging, refusal } from "./pages.js";
import { BYTES_PER_TOKEN } from "./usage.js";

const LARGEST_PAGE = 32_000;
const PAGES_PER_CONTEXT = 8;

type Handler<Name extends Builtin> = (
  input: InputOf<Name>,
  order: StepOrder,
  paging: Paging,
) => Promise<BuiltinResult>;

export type IoBuiltins = (
  parts: Part[],
  order: StepOrder,
  contextTokens: number,
) => Promise<Record<number, BuiltinResult>>;

export function createIoBuiltins(dir: string, blobs: Blobs, redactor: Redactor, logger: Logger): IoBuiltins {
  const knowledge = new Knowledge(dir, redactor, logger);
  const texts = new Texts(blobs);
  const handlers: { [Name in Builtin]?: Handler<Name> } = {
    list_files: async (_, { files }) => listFiles(files),
    read_file: ({ name, offset = 0 }, { files, outputFile }, paging) =>
      readFile({ files, outputFile, texts }, name, offset, paging),
    write_file: ({ name, content }, { run }) => writeFile(blobs, run, name, content),
    search_knowledge: ({ query }, order, paging) => knowledge.search(order.knowledge, query, paging),
    read_knowledge: ({ path, offset = 0 }, order, paging) =>
      knowledge.read(order.knowledge, path, offset, paging),
  };

  async function perform<Name extends Builtin>(
    name: Name,
    given: Json,
    order: StepOrder,
    paging: Paging,
  ): Promise<BuiltinResult | undefined> {
    const handler: Handler<Name> | undefined = handlers[name];
    if (!handler || !order.offers.some((offer) => offer.name === name)) return undefined;
    const input = parseInput(name, given);
    if (typeof input === "string") return refusal(input);
    return handler(input, order, paging).catch((error: Error) =>
      refusal(`${name} failed: ${error.message}.`),
    );
  }

  return async (parts, order, contextTokens) => {
    const pageBytes = Math.min(
      LARGEST_PAGE,
      Math.ceil((contextTokens * BYTES_PER_TOKEN) / PAGES_PER_CONTEXT),
    );
    const builtinResults: Record<number, BuiltinResult> = {};
    for (const [index, part] of parts.entries()) {
      if (part.type !== "tool" || !isBuiltin(part.name)) continue;
      const result = await perform(part.name, part.input, order, { pageBytes, redactor });
      if (result) builtinResults[index] = { ...result, text: redactor.text(result.text) };
    }
    return builtinResults;
  };
}
