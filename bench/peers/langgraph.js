// LangGraph with the MongoDB checkpointer, storing each checkpoint before the next step.
import { randomUUID } from "node:crypto";
import { Annotation, Command, END, interrupt, START, StateGraph } from "@langchain/langgraph";
import { MongoDBSaver } from "@langchain/langgraph-checkpoint-mongodb";
import { MongoClient } from "mongodb";

const State = Annotation.Root({
  messages: Annotation({ reducer: (messages, more) => messages.concat(more), default: () => [] }),
  mark: Annotation(),
});

const newThread = () => ({
  configurable: { thread_id: randomUUID() },
  durability: "sync",
  recursionLimit: 2000,
});

export async function openSystem({ uri, step }) {
  const client = await MongoClient.connect(uri, { writeConcern: { w: "majority", journal: true } });
  const checkpointer = new MongoDBSaver({ client });
  const [error] = await checkpointer.setup();
  if (error) throw error;
  const node = () => ({ messages: [step()] });
  const begin = () => new StateGraph(State).addNode("first", node).addEdge(START, "first");

  function runnerOf(graph) {
    const compiled = graph.compile({ checkpointer });
    return async () => (await compiled.invoke({ messages: [] }, newThread())).messages;
  }

  return {
    chain: async (steps) =>
      runnerOf(
        begin().addConditionalEdges("first", ({ messages }) => (messages.length < steps ? "first" : END)),
      ),
    async fan(width) {
      const branches = Array.from({ length: width }, (_, index) => `branch${index}`);
      const graph = begin().addNode("join", node);
      for (const branch of branches) graph.addNode(branch, node).addEdge("first", branch);
      return runnerOf(graph.addEdge(branches, "join"));
    },
    async gate() {
      const graph = begin()
        .addNode("review", () => new Command({ goto: interrupt("Approve?") === "approve" ? "last" : END }), {
          ends: ["last", END],
        })
        .addNode("last", ({ mark }) => ({ messages: [step(mark)] }))
        .addEdge("first", "review")
        .compile({ checkpointer });
      return async (mark) => {
        const thread = newThread();
        await graph.invoke({ mark }, thread);
        return async () => (await graph.invoke(new Command({ resume: "approve" }), thread)).messages;
      };
    },
    bytes: async () => (await client.db().stats()).dataSize,
    close: () => client.close(),
  };
}
