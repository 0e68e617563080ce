import { expect, onTestFinished, test } from "vitest";
import { finish, replies, startModel, use } from "../support/model.js";
import { startTestProduct } from "../support/product.js";

const CONTEXT = 6000;

test("an agent outlasts its context, keeps its task and notes, and can read back what was summarised", async () => {
  const work = replies(
    use("search_knowledge", { query: "failover" }),
    use("note", { text: "Check the replica last." }),
    ...Array.from({ length: 12 }, () => use("ops__huge", { target: "log", amount: 3000 })),
    use("read_history", { query: "failover" }),
    finish(),
  );
  const model = await startModel((request, index) =>
    request.toolNames.length > 0 ? work(request, index) : { text: "Logs were read." },
  );
  const product = await startTestProduct({
    config: { models: { default: { ...model.config, contextTokens: CONTEXT } } },
    files: { "knowledge/runbooks/db.md": "# Failover\nPromote the quiet node." },
    workflows: {
      long: {
        knowledge: ["runbooks"],
        tasks: { work: { agent: { prompt: "Find the slow query.", tools: ["ops.huge"] } } },
      },
    },
  });
  onTestFinished(() => product.stop().then(() => model.stop()));

  await product.reaches(await product.start("long"), "completed");

  const [beforeRecall, last] = model.requests.filter(({ toolNames }) => toolNames.length > 0).slice(-2);
  for (const kept of ["Logs were read.", "Find the slow query.", "Check the replica last."])
    expect(last!.text).toContain(kept);
  expect(beforeRecall!.text).not.toContain("Promote the quiet node.");
  expect(last!.text).toContain("Promote the quiet node.");
  expect(Math.max(...model.requests.map(({ body }) => JSON.stringify(body).length / 4))).toBeLessThan(
    CONTEXT,
  );
  expect(product.slack.as("initiator").sees()).not.toContain("Logs were read.");
});
