// The agent's view of its run's files: it can list, read and add, and nothing else.
import { extname } from "node:path";
import { textOf, type Texts } from "../documents/texts.js";
import type { Blobs, StepOrder } from "../ports.js";
import type { BuiltinResult } from "../rules/commands.js";
import type { RunFile } from "../rules/state.js";
import { suggestion } from "../workflow/suggest.js";
import { isImage } from "./images.js";
import { type Paging, readPage, refusal } from "./pages.js";

/** Anything else is plain text, so that no browser ever runs what a model wrote. */
const MIME_TYPES: Record<string, string> = {
  ".csv": "text/csv",
  ".json": "application/json",
  ".md": "text/markdown",
};

/** A Mac spells accents in file names differently from a keyboard. */
export const folded = (name: string): string => name.normalize().toLowerCase();

function describe({ name, size, from, status, error }: RunFile): string {
  const state = { stored: "", fetching: ", still downloading", failed: `, not stored: ${error}` }[status];
  return `${name} (${size} bytes${from ? `, from ${from.name}` : ""}${state})`;
}

export const listFiles = (files: RunFile[]): BuiltinResult => ({
  text: files.map(describe).join("\n") || "This run has no files.",
});

export async function readFile(
  { files, outputFile, texts }: Pick<StepOrder, "files" | "outputFile"> & { texts: Texts },
  name: string,
  offset: number,
  paging: Paging,
): Promise<BuiltinResult> {
  const output = outputFile(name);
  if (output !== undefined) return readPage(name, textOf(output), offset, paging);
  const file =
    files.find((each) => each.name === name) ?? files.find((each) => folded(each.name) === folded(name));
  if (!file) {
    const names = files.map((each) => each.name);
    return refusal(`This run has no file "${name}". ${suggestion(name, names, "It has no files at all.")}`);
  }
  const { blob } = file;
  if (!blob) return refusal(`${describe(file)} cannot be read.`);
  if (isImage(file)) return { text: `${file.name} is an image. See the next message.`, image: file.name };
  const text = await texts.open(file.name, blob);
  return "problem" in text
    ? refusal(`${file.name} ${text.problem}.`)
    : readPage(file.name, text, offset, paging);
}

/** The rules give the file its name and hold it to the limits. */
export async function writeFile(
  blobs: Blobs,
  run: string,
  name: string,
  content: string,
): Promise<BuiltinResult> {
  if (!content) return refusal("Slack cannot show an empty file. Give it some content.");
  const blob = await blobs.put(
    run,
    Buffer.from(content),
    MIME_TYPES[extname(name).toLowerCase()] ?? "text/plain",
  );
  return { text: "Stored.", file: { name, blob } };
}
