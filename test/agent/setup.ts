import { pino } from "pino";
import { createAgent } from "../../engine/agent/agent.js";
import type { Config } from "../../engine/config.js";
import type { Blobs, StepOrder } from "../../engine/ports.js";

export const SECRET = "sk-live-4f9a7c21";
export const initiator = { id: "U0INITIATOR", name: "Initiator" };

export const offer = (name: string) => ({
  name,
  description: `The tool ${name}.`,
  inputSchema: { type: "object", properties: { target: { type: "string" } } },
});

/** Takes single steps with that model. `shown` is every text that was streamed. */
export function stepper(
  model: object | undefined,
  { dir = "", blobs = {} as Blobs, stallTimeout = 30_000 } = {},
) {
  const environments = [{ name: "default", models: { default: model } }];
  const config = {
    dir,
    secrets: [{ value: SECRET, source: "env.OPS_TOKEN" }],
    environments,
  } as unknown as Config;
  const agent = createAgent({
    config,
    blobs,
    logger: pino({ enabled: false }),
    stallTimeout,
    scriptPause: 0,
  });
  return async (order: Partial<StepOrder> = {}): Promise<any> => {
    const shown: string[] = [];
    const outcome = await agent.step({
      run: "run",
      environment: "default",
      model: "default",
      instructions: "You work on one task.",
      history: [{ role: "user", text: "Check the database." }],
      exact: "Task: check the database.",
      offers: [offer("ops__lookup")],
      files: [],
      outputFile: () => undefined,
      knowledge: [],
      signal: new AbortController().signal,
      onText: (text) => shown.push(text),
      ...order,
    });
    return { ...outcome, shown };
  };
}
