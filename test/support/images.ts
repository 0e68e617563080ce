import { Readable } from "node:stream";
import { Resvg } from "@resvg/resvg-js";
import type { Blobs } from "../../engine/ports.js";
import type { RunFile } from "../../engine/rules/state.js";

export const pngOf = (width: number): Buffer =>
  new Resvg(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="2"/>`, {
    font: { loadSystemFonts: false },
  })
    .render()
    .asPng();

export const PNG = pngOf(2);

/** Stored files for single steps. `opened` lists each reading of one. */
export function storeOf(contents: Record<string, Buffer>) {
  const opened: string[] = [];
  const open: Blobs["open"] = (id) => (opened.push(id), Readable.from([contents[id]!]));
  const files = Object.entries(contents).map(([name, { length: size }]): RunFile => ({
    name,
    size,
    status: "stored",
    blob: { id: name, size, mimeType: "application/octet-stream" },
  }));
  return { blobs: { open } as Blobs, files, opened };
}
