import { expect, test } from "vitest";
import { parseTest } from "../../engine/testing/parse.js";
import { runTest } from "../../engine/testing/run.js";
import { matchesOf } from "../../engine/triggers/match.js";
import { parseConfig } from "../../src/project/config.js";
import { approval, call, config, parse, problemsIn } from "../workflow/support.js";

const trigger = {
  webhook: "alerts",
  if: 'event.status == "firing"',
  key: "${{ event.key }}",
  cancelIf: 'event.status == "resolved"',
  inputs: { who: "${{ event.who }}" },
};
const workflow = (
  changes = {},
  tasks: object = { review: approval() },
  who: object = { type: "string" },
) => ({
  inputs: { who },
  triggers: [{ ...trigger, ...changes }],
  tasks,
});

test.each<[object, string]>([
  [{ webhook: "alert" }, 'Unknown webhook "alert"'],
  [{ webhook: undefined }, "needs exactly one of"],
  [{ as: "U012ABCDEF" }, "webhooks.alerts.as"],
  [{ webhook: undefined, message: { channel: "C01", from: ["B01"] } }, 'Add "as"'],
  [{ key: undefined }, "cancelIf finds its run by a key"],
  [{ key: "event.key" }, "Every event would have this same key"],
  [{ inputs: { who: "{{ event.who }}" } }, "would be used as it stands"],
  [{ if: "inputs.who == 1" }, 'Unknown name "inputs"'],
  [{ if: 'headers["X-Kind"] == "a"' }, 'Write "x-kind"'],
  [{ inputs: {} }, 'lacks the input "who"'],
])("a trigger with %j is refused", (changes, message) => {
  expect(problemsIn(workflow(changes))).toEqual([expect.stringContaining(message)]);
});

const named = { users: ["${{ inputs.who }}"] };

test.each<[string, object]>([
  ["whether it is asked", { review: approval({ if: 'inputs.who != "x"' }) }],
  ["who approves", { review: approval({}, { approvers: named }) }],
  [
    "it through a call",
    {
      look: call({}, { of: "${{ inputs.who }}" }, "ops.peek"),
      review: approval({ needs: ["look"], if: "tasks.look.output.isRisky" }),
    },
  ],
])("of an approval, an event cannot decide %s, but by an enum", (_, tasks) => {
  expect(problemsIn(workflow({}, tasks))).toEqual([expect.stringContaining("must not depend on an event")]);
  expect(problemsIn(workflow({}, tasks, { type: "string", enum: ["x", "U012ABCDEF"] }))).toEqual([]);
  expect(problemsIn(workflow({ inputs: { who: "U012ABCDEF" } }, tasks))).toEqual([]);
});

test("an event may exclude an approver, and supply what an approval shows", () => {
  const change = call({ needs: ["review"] }, { who: "${{ inputs.who }}" });
  expect(problemsIn(workflow({}, { review: approval({}, { exclude: named }), change }))).toEqual([]);
});

test("a webhook needs one way to verify, and an unset secret opens nothing", () => {
  const read = (verify: string) =>
    parseConfig(`webhooks: { a: { as: U012ABCDEF, verify: ${verify} } }`, ".", {}, { allowNoModel: true });
  for (const verify of ["{}", "{ bearer: a, github: b }"])
    expect(read(verify).problems).toMatchObject([{ message: expect.stringContaining("exactly one of") }]);
  expect(read('{ bearer: "${{ env.UNSET }}" }').config?.webhooks.a?.verify.secret).toBe("");
});

test("a workflow test sends events", () => {
  const event = (status: string, key = "a") => ({ event: { body: { status, key, who: "x" } } });
  const failuresOf = (written: object) => {
    const text = JSON.stringify({ workflow: "job", expect: { status: "canceled" }, ...written });
    const parsed = parseTest(text, "job.yml", [parse(workflow()).workflow!], config);
    return runTest(parsed.test!, config).failures.map(({ message }) => message);
  };
  expect(failuresOf({ ...event("firing"), steps: [event("firing"), event("resolved")] })).toEqual([]);
  expect(failuresOf({ ...event("firing"), steps: [event("resolved", "b")] })).toEqual([
    expect.stringContaining("does not have the key"),
  ]);
  expect(failuresOf(event("resolved"))).toEqual([expect.stringContaining("The event starts no run")]);
});

test("a trigger that cannot be worked out refuses its own start, and throws nothing", () => {
  const asking = parse(workflow({ inputs: { who: "${{ person(event.who).id }}" } })).workflow!;
  const payload = { event: { status: "firing", key: "a", who: "x" }, headers: {} };
  expect(matchesOf(config, asking, { webhook: "alerts" }, payload)).toMatchObject([
    { otherwise: { refusal: expect.stringContaining("a trigger looks nothing up") } },
  ]);
});
