import { expect, test } from "vitest";
import { testFileOf } from "../../engine/testing/export.js";
import { parseTest } from "../../engine/testing/parse.js";
import { runTest } from "../../engine/testing/run.js";
import { finish, replies, use } from "../support/model.js";
import { people, startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const tasks = {
  plan: {
    agent: { prompt: "Plan.", tools: ["ops.lookup", "ops.destroy"], output: { amount: { type: "number" } } },
  },
  review: { needs: ["plan"], approval: { approvers: { groups: ["sre"] }, quorum: 2, editable: ["amount"] } },
  apply: {
    needs: ["review"],
    call: { tool: "ops.apply", with: { target: "${{ run.id }}", amount: "${{ tasks.plan.output.amount }}" } },
  },
  pause: { needs: ["apply"], wait: { for: "1s" } },
  probe: {
    needs: ["pause"],
    optional: true,
    call: { tool: "ops.broken", with: { target: "${{ run.initiator.id }}" } },
  },
  note: { needs: ["probe"], form: { fields: { ticket: { type: "string" } } } },
};

test("a real run exports as a test that passes, and fails once the workflow does something else", async ({
  onTestFinished,
}) => {
  const model = replies(
    use("ops__lookup", { target: "api" }),
    use("ops__grow", { target: "unbound" }),
    use("ops__destroy", { target: "api" }),
    use("ask", { question: "How much?" }),
    finish("Planned.", { output: { amount: 5 } }),
  );
  const product = await startTestProduct({ workflows: { change: { tasks } }, model });
  onTestFinished(() => product.stop());
  const { engine } = product;
  const run = await product.start("change");
  async function answer(user: string, task: string, kind: string, answer: any) {
    const open = async () =>
      [...(await engine.read(run))!.openRequests].find(
        (request) => request.task === task && request.kind === kind,
      );
    expect(
      await engine.act(run, user, { type: "answer", request: (await until(open)).id, answer }),
    ).toMatchObject({ ok: true });
  }

  const unfinished = (await engine.read(run))!;
  expect(() => testFileOf(unfinished, [])).toThrow("has not ended");
  await answer(people.initiator, "plan", "approval", { type: "reject", comment: "Keep it." });
  await answer(people.initiator, "plan", "question", { type: "text", text: "Five." });
  await answer(people.approver, "review", "approval", {
    type: "edit",
    edits: [{ permit: 0, args: { amount: 3 } }],
  });
  await answer(people.second, "review", "approval", { type: "approve" });
  await answer(people.initiator, "note", "form", { type: "values", values: { ticket: "T-1" } });
  await product.reaches(run, "completed");

  const { stdout: text } = await product.cli("runs", "export", run, "--as-test");
  const { workflow } = (await engine.library.current("change"))!;
  const failuresOf = (changed: string) => {
    const { test: parsed, problems } = parseTest(text, "tests/a.yml", [JSON.parse(changed)], engine.config);
    return parsed ? runTest(parsed, engine.config).failures : problems;
  };
  expect(failuresOf(JSON.stringify(workflow)), text).toEqual([]);
  expect(failuresOf(JSON.stringify(workflow).replace("${{ run.id }}", "elsewhere"))).toMatchObject([
    { expected: expect.stringContaining(run), actual: expect.stringContaining("elsewhere") },
  ]);
});
