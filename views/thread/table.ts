// A list of objects as lines of text, and as CSV. Slack's own table is refused in dialogs, and twice in one message.
import { stringify } from "csv-stringify/sync";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { valueAt } from "../../engine/workflow/json.js";
import { isNumeric } from "../../engine/workflow/numbers.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { truncate, visible } from "../text.js";

export const columnsOf = (rows: JsonObject[]): string[] => [
  ...new Set(rows.flatMap((row) => Object.keys(row))),
];

const textOf = (value: Json | undefined): string =>
  value === undefined ? "" : typeof value === "string" ? value : stringifyJson(value);

/** Quoted if it could pass for two cells, or for two rows. */
function cellOf(value: Json | undefined): string {
  const text = textOf(value);
  return visible(/[\n\t│]|^ | $/.test(text) ? stringifyJson(text) : text);
}

/** The names, a rule, and a line for each row. A cell of over `widest` characters is cut, and pads no other. */
export function tableLines(
  columns: string[],
  rows: JsonObject[],
  widest = Infinity,
): { lines: string[]; isCut: boolean } {
  const cells = [
    columns.map(cellOf),
    ...rows.map((row) => columns.map((name) => cellOf(valueAt(row, [name])))),
  ];
  const widths = columns.map((_name, at) =>
    cells.reduce((width, row) => Math.max(width, Math.min(row[at]!.length, widest, 60)), 0),
  );
  const [names = "", ...body] = cells.map((row) =>
    row
      .map((cell, at) => truncate(cell, widest).padEnd(widths[at]!))
      .join(" │ ")
      .trimEnd(),
  );
  const rule = widths.map((width) => "─".repeat(width)).join("─┼─");
  return { lines: [names, rule, ...body], isCut: cells.flat().some(({ length }) => length > widest) };
}

/** A database often gives a number as text, and a spreadsheet takes neither for a formula. */
const isNumberText = (text: string): boolean => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text);

/** The library's own escaping would turn -5 into text, and overlooks a formula behind a space. */
function csvCell(value: Json | undefined): string {
  const text = value === null ? "" : textOf(value);
  const mayBeFormula = /^[\s\p{C}]*[-+=@＝＋－＠]|^[\t\r]/u.test(text);
  return mayBeFormula && !isNumeric(value) && !isNumberText(text) ? `'${text}` : text;
}

export function csvOf(rows: JsonObject[]): string {
  const columns = columnsOf(rows);
  const records = [
    columns.map(csvCell),
    ...rows.map((row) => columns.map((name) => csvCell(valueAt(row, [name])))),
  ];
  // Without the mark, Excel reads other scripts wrongly. Some spreadsheets split at semicolons or tabs, unless quoted.
  const bom = records.some((record) => record.some((cell) => /\P{ASCII}/u.test(cell)));
  return stringify(records, { bom, quoted_match: /[;\t\r]/ });
}
