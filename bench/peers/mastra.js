// Mastra's default engine on MongoDB. Messages are kept in the workflow's state, or in a fan as steps' outputs.
import { Mastra } from "@mastra/core";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { MongoDBStore } from "@mastra/mongodb";
import { MongoClient } from "mongodb";
import { z } from "zod";

const schemas = { inputSchema: z.any(), outputSchema: z.any() };
const stateSchema = z.object({ messages: z.array(z.string()) });
const withState = { outputOptions: { includeState: true } };

function succeeded(result) {
  if (result.status !== "success") throw new Error(`The run is ${result.status}.`, { cause: result.error });
  return result;
}

export async function openSystem({ uri, step }) {
  process.env.MASTRA_TELEMETRY_DISABLED = "1";
  const client = await MongoClient.connect(uri);
  const options = { writeConcern: { w: "majority", journal: true } };
  const storage = new MongoDBStore({ id: "bench", uri, dbName: client.db().databaseName, options });
  await storage.init();
  const mastra = new Mastra({ storage, logger: false });

  const stateStep = (id) =>
    createStep({
      id,
      ...schemas,
      stateSchema,
      async execute({ inputData, state, setState }) {
        await setState({ messages: [...state.messages, step(inputData.mark)] });
        return { done: state.messages.length + 1 };
      },
    });
  const outputStep = (id) => createStep({ id, ...schemas, execute: async () => ({ message: step() }) });

  function register(id, build) {
    const workflow = build(createWorkflow({ id, ...schemas, stateSchema })).commit();
    mastra.addWorkflow(workflow);
    return workflow;
  }
  const start = (run) => run.start({ inputData: {}, initialState: { messages: [] }, ...withState });

  return {
    async chain(steps) {
      const workflow = register(`chain${steps}`, (flow) =>
        flow.dountil(stateStep("step"), async ({ inputData }) => inputData.done === steps),
      );
      return async () => succeeded(await start(await workflow.createRun())).state.messages;
    },
    async fan(width) {
      const branches = Array.from({ length: width }, (_, index) => outputStep(`branch${index}`));
      const workflow = register("fan", (flow) =>
        flow.then(outputStep("first")).parallel(branches).then(outputStep("join")),
      );
      return async () => {
        const { steps } = succeeded(await start(await workflow.createRun()));
        return Object.values(steps).flatMap(({ output }) => output?.message ?? []);
      };
    },
    async gate() {
      const review = createStep({
        id: "review",
        ...schemas,
        resumeSchema: z.object({ mark: z.string() }),
        execute: async ({ resumeData, suspend }) => resumeData ?? suspend({}),
      });
      const workflow = register("gate", (flow) =>
        flow.then(stateStep("first")).then(review).then(stateStep("last")),
      );
      return async (mark) => {
        const run = await workflow.createRun();
        await start(run);
        return async () =>
          succeeded(await run.resume({ step: review, resumeData: { mark }, ...withState })).state.messages;
      };
    },
    bytes: async () => (await client.db().stats()).dataSize,
    close: () => Promise.all([storage.close(), client.close()]),
  };
}
