// Our CPU time per model step, by the length of the history. The model is a mock in another process.
import { pino } from "pino";
import { createAgent } from "../../engine/agent/agent.js";
import type { Config, ModelConfig } from "../../engine/config.js";
import type { Blobs, StepOrder } from "../../engine/ports.js";
import type { Message } from "../../engine/rules/state.js";
import type { Bench } from "../harness/bench.js";
import { atMostTimes, type Row } from "../harness/report.js";

const [SHORT, LONG] = [10, 500];
const [ROUNDS, STEPS] = [5, 30];

function historyOf(length: number): Message[] {
  return Array.from({ length }, (_, index): Message => {
    const use = { id: `use${Math.ceil(index / 2)}`, name: "ops__tool0" };
    if (index === 0 || index === length - 1) return { role: "user", text: "Check every service." };
    if (index % 2 === 0)
      return { role: "tool", replies: [{ ...use, text: "The service is healthy. ".repeat(12) }] };
    const call = { type: "tool", ...use, input: { target: `service-${index}` } } as const;
    return {
      role: "assistant",
      parts: [{ type: "text", text: "I will look at the next service now." }, call],
    };
  });
}

const offers = Array.from({ length: 10 }, (_, index) => ({
  name: `ops__tool${index}`,
  description: "Reads the state of one service.",
  inputSchema: { type: "object", properties: { target: { type: "string" } }, required: ["target"] },
}));

async function measure(model: ModelConfig): Promise<[short: number[], long: number[]]> {
  const config = {
    secrets: [{ value: "a-secret-value", source: "env.OPS_TOKEN" }],
    environments: [{ name: "bench", models: { default: model } }],
  };
  const agent = createAgent({ config: config as unknown as Config, blobs: {} as Blobs, logger: pino() });

  async function millisecondsPerStep(history: Message[]): Promise<number> {
    const order: StepOrder = {
      run: "run",
      environment: "bench",
      model: "default",
      instructions: "Work on the task.",
      exact: "",
      history,
      offers,
      files: [],
      outputFile: () => undefined,
      knowledge: [],
      signal: new AbortController().signal,
      onText() {},
    };
    const before = process.cpuUsage();
    for (let step = 0; step < STEPS; step++) {
      const outcome = await agent.step(order);
      if (outcome.kind !== "reply") throw new Error(JSON.stringify(outcome));
    }
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000 / STEPS;
  }

  const [short, long] = [historyOf(SHORT), historyOf(LONG)];
  const [shortTimes, longTimes]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    shortTimes.push(await millisecondsPerStep(short));
    longTimes.push(await millisecondsPerStep(long));
  }
  return [shortTimes, longTimes];
}

export const open = async () => ({ measure, close: async () => {} });

export async function modelStep(bench: Bench): Promise<Row[]> {
  const { LLMock } = await import("@copilotkit/aimock");
  const mock = new LLMock({ port: 0, host: "127.0.0.1", journalMaxEntries: 1 });
  const toolCalls = [{ name: "ops__tool0", arguments: '{"target":"db"}' }];
  mock.on({}, { content: "I will look at the next service now. ".repeat(4), toolCalls });
  const url = await mock.start();
  bench.afterwards(() => mock.stop());
  const models: ModelConfig[] = [
    { provider: "anthropic", model: "claude-sonnet-4-5", baseUrl: `${url}/v1` },
    { provider: "openai", model: "gpt-5", baseUrl: `${url}/v1` },
    { provider: "google", model: "gemini-2.5-pro", baseUrl: `${url}/v1beta` },
    { provider: "openai-compatible", model: "local", baseUrl: `${url}/v1` },
  ];
  const agent = await bench.spawn<typeof open>(import.meta.url, undefined);
  const rows: Row[] = [];
  for (const model of models) {
    const [short, long] = await agent.measure(model);
    const title = `A model step after ${LONG} messages, ${model.provider}, CPU ms`;
    rows.push(atMostTimes({ title, ours: long, base: { title: `after ${SHORT}`, values: short } }, 3));
  }
  return rows;
}
