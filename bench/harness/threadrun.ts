// Our side of the comparison; bench/peers has the others.
import assert from "node:assert/strict";
import type { RunState } from "../../engine/rules/state.js";
import type { OpenSystem } from "./driver.js";
import { openEngine } from "./engine.js";
import { chain, fan, review, step as plainStep } from "./shapes.js";

export const openSystem: OpenSystem = async ({ uri, step, session }) => {
  const ours = await openEngine(uri, session ? undefined : step, session);
  const { database } = ours;
  const counts = { runs: 0, calls: 0 };

  async function messagesOf(run: string): Promise<string[]> {
    const { tasks }: RunState = await ours.completed(run);
    const messages = [...tasks.values()].flatMap(({ output }) => (output as { text?: string }).text ?? []);
    counts.runs++;
    counts.calls += messages.length;
    return messages;
  }

  async function define(name: string, tasks: Record<string, object>) {
    await ours.publish(name, tasks);
    return async () => messagesOf(await ours.start(name));
  }

  return {
    chain: (steps) => define(`chain${steps}`, chain(steps)),
    fan: (width) => define("fan", fan(width)),
    async gate() {
      const last = { needs: ["review"], call: { tool: "bench.step", with: { mark: "${{ inputs.mark }}" } } };
      const inputs = { mark: { type: "string" } };
      await ours.publish("gate", { first: plainStep(), review: review("first"), last }, { inputs });
      return async (mark) => {
        const run = await ours.start("gate", { mark });
        const request = await ours.waiting(run);
        return () => ours.approve(run, request).then(() => messagesOf(run));
      };
    },
    drain: () => ours.engine.projected(),
    async verify() {
      const runs = await database.runs.countDocuments({ status: "completed" });
      const calls = await database.audit.countDocuments({ type: "invocation", outcome: "succeeded" });
      assert.deepEqual({ runs, calls }, counts, "The projections or the audit record were not drained.");
    },
    bytes: async () => (await database.connection.db!.stats()).dataSize,
    close: () => ours.close(),
  };
};
