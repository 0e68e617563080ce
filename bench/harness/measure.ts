import { existsSync, readdirSync, readFileSync } from "node:fs";

export const MB = 2 ** 20;

export function percentile(values: number[], share: number): number {
  return values.toSorted((one, other) => one - other)[Math.ceil(share * values.length) - 1] ?? NaN;
}

export function median(values: number[]): number {
  const mirrored = values.map((value) => -value);
  return (percentile(values, 0.5) - percentile(mirrored, 0.5)) / 2;
}

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** In ms. */
export async function timeOf(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Does `count` pieces of work, `width` at a time. */
export async function inParallel<Value>(
  count: number,
  width: number,
  work: (index: number) => Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  let next = 0;
  async function lane(): Promise<void> {
    for (let index = next++; index < count; index = next++) values[index] = await work(index);
  }
  await Promise.all(range(width).map(lane));
  return values;
}

/** Values that arrive by key, before or after they are waited for. */
export class Arrivals<Value = void> {
  readonly #early = new Map<string, Value>();
  readonly #waiting = new Map<string, (value: Value) => void>();

  put(key: string, value: Value): void {
    const resolve = this.#waiting.get(key);
    if (!resolve) return void this.#early.set(key, value);
    this.#waiting.delete(key);
    resolve(value);
  }

  take(key: string): Promise<Value> {
    const value = this.#early.get(key) as Value;
    if (this.#early.delete(key)) return Promise.resolve(value);
    return new Promise((resolve) => this.#waiting.set(key, resolve));
  }
}

const MS_PER_TICK = 10;

/** The CPU time, in ms, of these processes and all their descendants. Only Linux tells; elsewhere NaN. */
export function cpuOf(...roots: number[]): number {
  if (!existsSync("/proc/self/stat")) return NaN;
  const all = readdirSync("/proc").map(Number).filter(Boolean).flatMap(statOf);
  const family = new Set(roots);
  for (const member of family) for (const { pid, parent } of all) if (parent === member) family.add(pid);
  return all.reduce((sum, { pid, ticks }) => sum + (family.has(pid) ? ticks * MS_PER_TICK : 0), 0);
}

function statOf(pid: number): { pid: number; parent: number; ticks: number }[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ", 15)
      .map(Number);
    return [{ pid, parent: fields[1]!, ticks: fields.slice(11).reduce((sum, ticks) => sum + ticks) }];
  } catch {
    // It ended after the folder was listed.
    return [];
  }
}
