import { pipeline } from "node:stream/promises";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { oneLine, visible } from "../../views/text.js";

/** Writes no faster than the reader takes it. */
export async function print(text: Iterable<string> | AsyncIterable<string>): Promise<void> {
  await pipeline(text, process.stdout, { end: false });
}

export const printJson = (value: unknown): Promise<void> => print([`${stringifyJson(value, null, 2)}\n`]);

/** Aligned columns. Control characters are spelled out, so that a tool's text cannot drive the terminal. */
export function printTable(rows: string[][]): Promise<void> {
  const cells = rows.map((row) => row.map((cell) => visible(oneLine(cell))));
  const widths =
    cells[0]?.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0)) ??
    [];
  const padded = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return print(cells.map((row) => `${padded(row).trimEnd()}\n`));
}
