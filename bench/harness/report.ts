import { median } from "./measure.js";
import { type PeerName, peerTitles } from "./peers.js";

export interface Row {
  title: string;
  /** One value for each round. */
  ours: number[];
  peers?: Partial<Record<PeerName, number[]>>;
  /** What a row without peers is measured against. */
  base?: { title: string; values: number[] };
  isMoreBetter?: boolean;
  /** `isMet` is unset when what it needs was not measured. */
  target?: { text: string; isMet?: boolean };
}

/** Above 1, we are ahead. */
export function leadOver({ ours, isMoreBetter }: Row, other: number[]): number {
  return isMoreBetter ? median(ours) / median(other) : median(other) / median(ours);
}

export function atMost(row: Row, most: number): Row {
  return { ...row, target: { text: `at most ${number(most)}`, isMet: median(row.ours) <= most } };
}

export function atLeast(row: Row, least: number): Row {
  const target = { text: `at least ${number(least)}`, isMet: median(row.ours) >= least };
  return { ...row, isMoreBetter: true, target };
}

export function atMostTimes(row: Row & Required<Pick<Row, "base">>, most: number): Row {
  const isMet = median(row.ours) <= most * median(row.base.values);
  return { ...row, target: { text: `at most ${most}×`, isMet } };
}

export function atMostMore(row: Row & Required<Pick<Row, "base">>, most: number): Row {
  const isMet = median(row.ours) <= median(row.base.values) + most;
  return { ...row, target: { text: `at most ${number(most)} more`, isMet } };
}

function number(value: number): string {
  if (Number.isNaN(value)) return "–";
  return value.toLocaleString(
    "en-US",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

function spread(values: number[]): string {
  const [least, most] = [number(Math.min(...values)), number(Math.max(...values))];
  return number(median(values)) + (least === most ? "" : ` [${least}–${most}]`);
}

function verdict({ target }: Row): string[] {
  return [target?.text ?? "", target?.isMet === undefined ? "" : target.isMet ? "yes" : "**no**"];
}

function table(head: string[], lines: string[][]): string {
  if (lines.length === 0) return "";
  const widths = head.map((_, column) => Math.max(...[head, ...lines].map((cells) => cells[column]!.length)));
  return [head, widths.map((width) => "-".repeat(width)), ...lines]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |\n`)
    .join("");
}

export function markdownOf(rows: Row[], peers: PeerName[]): string {
  const beside = (row: Row, peer: PeerName, values = row.peers?.[peer]): string =>
    values ? `${number(median(values))} (${number(leadOver(row, values))}×)` : "–";
  const against = ({ ours, base }: Row): string[] =>
    base
      ? [`${base.title}: ${number(median(base.values))}`, number(median(ours) / median(base.values))]
      : ["", ""];
  return [
    table(
      ["Work", "Threadrun", ...peers.map((peer) => `${peerTitles[peer]} (our lead)`), "Target", "Met"],
      rows
        .filter((row) => row.peers)
        .map((row) => [
          row.title,
          spread(row.ours),
          ...peers.map((peer) => beside(row, peer)),
          ...verdict(row),
        ]),
    ),
    table(
      ["Work", "Threadrun", "Compared with", "Times that", "Target", "Met"],
      rows
        .filter((row) => !row.peers)
        .map((row) => [row.title, spread(row.ours), ...against(row), ...verdict(row)]),
    ),
  ]
    .filter(Boolean)
    .join("\n");
}

/** A workload's first row, against the fastest peer or else against its base. */
export function summaryOf(workload: string, row: Row): object {
  const others = row.base ? [row.base.values] : Object.values(row.peers ?? {});
  const [best] = others.sort((one, other) => leadOver(row, one) - leadOver(row, other));
  const round = (value: number): number => Number(value.toPrecision(5));
  return {
    workload,
    ours: round(median(row.ours)),
    peer: best ? round(median(best)) : null,
    ratio: best ? round(leadOver(row, best)) : null,
  };
}
