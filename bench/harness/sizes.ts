import { atMostTimes, type Row } from "./report.js";

/** Milliseconds, by what was timed. */
export type Times = Record<string, number>;

export async function atBothSizes(
  things: string,
  size: number,
  measure: (size: number) => Promise<Times>,
): Promise<Row[]> {
  const [small, large] = [await measure(size), await measure(10 * size)];
  const base = (what: string) => ({ title: size.toLocaleString("en-US"), values: [small[what]!] });
  return Object.entries(large).map(([what, ms]) =>
    atMostTimes(
      {
        title: `${(10 * size).toLocaleString("en-US")} ${things}, ms: ${what}`,
        ours: [ms],
        base: base(what),
      },
      12,
    ),
  );
}
