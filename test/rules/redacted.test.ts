import { expect, test } from "vitest";
import { approver, call, initiator, review, World } from "./world.js";

const hidden = "the [redacted:env.APP_NAME] page";
const refusal = { ok: false, message: expect.stringContaining("the value of APP_NAME") };

test("a reply that would reach a worker redacted is refused", () => {
  const world = new World({ tasks: { fix: { worker: { pool: "coding", prompt: "Fix it." } } } });
  const request = world.open[0]!.id;
  const report = (given: any) => world.act(initiator, { type: "work", request, report: given });
  report({ type: "claim", claim: "k", worker: "w", capabilities: [] });
  report({ type: "ask", claim: "k", question: "Which page?" });

  expect(world.answer(initiator, { type: "text", text: hidden })).toMatchObject(refusal);
  expect(world.answer(initiator, { type: "text", text: "the first" })).toMatchObject({ ok: true });
});

test("an answer that would reach a server redacted is refused", () => {
  const world = new World({
    tasks: { work: { call: { tool: "ops.apply", with: { target: "db" }, elicits: true } } },
  });
  if (world.flying.length === 0) world.answer(initiator, "resume");
  const schema = { type: "object", properties: { page: { type: "string" } } };
  world.endCall({
    kind: "input_required",
    questions: { which: { message: "Which page?", schema } },
    state: "s",
  });

  expect(world.answer(initiator, { type: "values", values: { page: hidden } })).toMatchObject(refusal);
  expect(world.answer(initiator, { type: "values", values: { page: "first" } })).toMatchObject({ ok: true });
});

test.each([
  ["before", "failed", []],
  ["since", "running", ["the [redacted] page"]],
])("a bare mark in a run that began %s marks had names leaves it %s", (began, status, targets) => {
  const copy = call("apply", { target: "the [redacted] page" }, { needs: ["review"] });
  const world = new World({ tasks: { review: review(), copy } });
  if (began === "before") delete (world.log[0]!.events[0] as any).hasNamedMarks;
  world.crash();
  world.answer(approver, "approve");
  expect([world.status, world.sent.map(({ args }) => args.target)]).toEqual([status, targets]);
});

test.each([
  ['split(":")[1]', []],
  ["substring(4, 7)", []],
  ['split(":")[2]', ["80"]],
])("%s takes all of a mark or none of it", (cut, targets) => {
  const copy = call("apply", { target: `\${{ tasks.read.output.text.${cut} }}` }, { needs: ["read"] });
  const world = new World({ tasks: { read: call("lookup", { target: "a" }), copy } });
  world.endCall({ kind: "result", output: { text: "host:[redacted:env.APP_NAME]:80" } });
  expect(world.sent.slice(1).map(({ args }) => args.target)).toEqual(targets);
  expect(world.state.tasks.get("copy")!.failure?.message).toEqual(
    targets.length ? undefined : refusal.message,
  );
});
