// Takes the same measurements of any system, inside that system's process.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "./bench.js";
import { cpuOf, inParallel, MB, percentile, timeOf } from "./measure.js";
import { machineTime, MESSAGE_LENGTH, newMessage } from "./step-server.js";

/** Resolves, once the run's end is durable, to the messages of its steps. */
type Run = () => Promise<string[]>;

/** A shape is defined once, off the clock, and then run many times. */
interface System {
  chain(steps: number): Promise<Run>;
  /** A step, `width` steps side by side, and a step that joins them. */
  fan(width: number): Promise<Run>;
  /** Runs a step and waits. What it gives approves; the step after that is passed the mark. */
  gate(): Promise<(mark: string) => Promise<Run>>;
  /** Finishes what is written after a run's end. */
  drain?(): Promise<void>;
  verify?(): Promise<void>;
  /** The logical size of all that is stored, without indexes. */
  bytes(): Promise<number>;
  close(): Promise<void>;
}

export type OpenSystem = (options: {
  uri: string;
  step: (mark?: string) => string;
  /** Threadrun's, for a server over stdio. Without it the server is in the same process. */
  session?: string;
}) => Promise<System>;

export async function open({ module, store, session }: { module: string; store: Store; session?: string }) {
  let executed = 0;
  function step(mark?: string): string {
    executed++;
    return newMessage(mark);
  }
  const { openSystem } = (await import(module)) as { openSystem: OpenSystem };
  const system = await openSystem({ uri: store.uri, step, session });

  const shapes = new Map<string, unknown>();
  async function defined<Shape>(name: string, define: () => Promise<Shape>): Promise<Shape> {
    if (!shapes.has(name)) shapes.set(name, await define());
    return shapes.get(name) as Shape;
  }

  /** Every run must give `steps` messages, and no step may have run twice. */
  async function measure(runs: number, steps: number, work: () => Promise<string[][]>) {
    const [cpuBefore, executedBefore] = [cpuOf(process.pid, store.pid), executed];
    let results: string[][] = [];
    const ms = await timeOf(async () => {
      results = await work();
      await system.drain?.();
    });
    const cpuPerStep = (cpuOf(process.pid, store.pid) - cpuBefore) / (runs * steps);
    const isWhole = (messages: string[]): boolean =>
      messages.length === steps && messages.every(({ length }) => length === MESSAGE_LENGTH);
    assert.equal(results.filter(isWhole).length, runs, "Some runs did not give all their messages.");
    assert.equal(new Set(results.flat()).size, runs * steps, "Some steps share a message.");
    if (!session) assert.equal(executed - executedBefore, runs * steps, "Some steps ran twice.");
    await system.verify?.();
    return { ms, cpuPerStep };
  }

  return {
    async chain(runs: number, width: number, steps: number) {
      const run = await defined(`chain${steps}`, () => system.chain(steps));
      const before = await system.bytes();
      const { ms, cpuPerStep } = await measure(runs, steps, () => inParallel(runs, width, run));
      const megabytes = ((await system.bytes()) - before) / MB;
      return { ms, cpuPerStep, megabytes, stepsPerSecond: (runs * steps * 1000) / ms };
    },

    async fan(runs: number, width: number) {
      const run = await defined("fan", () => system.fan(width));
      const { ms, cpuPerStep } = await measure(runs, width + 2, () => inParallel(runs, 1, run));
      return { msPerRun: ms / runs, cpuPerStep };
    },

    async gate(runs: number, width: number) {
      const park = await defined("gate", () => system.gate());
      const times: number[] = [];
      const { cpuPerStep } = await measure(runs, 2, async () => {
        const marks = Array.from({ length: runs }, () => randomUUID());
        const decisions = await inParallel(runs, 50, (index) => park(marks[index]!));
        // People are slower than this: whatever a system does to put a run to sleep, it has done.
        await sleep(500);
        return inParallel(runs, width, async (index) => {
          const decided = machineTime();
          const messages = await decisions[index]!();
          times.push(parseFloat(messages.find((message) => message.includes(" "))!) - decided);
          return messages;
        });
      });
      assert(Math.min(...times) > 0, "A step ran before its approval.");
      return { p50: percentile(times, 0.5), p99: percentile(times, 0.99), cpuPerStep };
    },

    close: () => system.close(),
  };
}
