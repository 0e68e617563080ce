// It happened takes only an output that the run can go on with.
import { expect, test } from "vitest";
import { parseTypedJson } from "../../engine/workflow/fields/typed-json.js";
import { call, initiator, World } from "./world.js";

const made = "tasks.make.output";
const next = (target: string, task = {}) =>
  call("lookup", { target: `\${{ ${target} }}` }, { needs: ["make"], ...task });

function unanswered(tasks: object, make = {}) {
  const world = new World({ tasks: { make: call("apply", { target: "a" }, make), ...tasks } });
  world.crash();
  return world;
}
const vouch = (world: World, output: any) => world.answer(initiator, { type: "happened", output });

const later = { wait: { for: "1m" }, needs: ["make"] };
const afterPause = (target: string) => ({
  pause: later,
  next: next(`${target} + tasks.pause.status`, { needs: ["pause"] }),
});

test.each([
  ["plain text", { next: next(`${made}.id`) }, {}, "It is 42", 'lacks "id"', { id: "42" }],
  ["no output", { next: next(`${made}.id`) }, {}, undefined, 'with "id"', { id: "42" }],
  [
    "a nested key",
    { next: next(`${made}.user.id`) },
    {},
    { user: {} },
    'lacks "user.id"',
    { user: { id: "42" } },
  ],
  ["a key that is read much later", afterPause(`${made}.id`), {}, { ID: "42" }, 'lacks "id"', { id: "42" }],
  [
    "a key of the check",
    { next: next(`${made}.id`) },
    { check: "output.ok" },
    { id: "4" },
    'lacks "ok"',
    { id: "4", ok: true },
  ],
  [
    "text that is read as JSON",
    { next: next(`fromJson(${made}.text).id`) },
    {},
    "42!",
    "could not use",
    '{"id": "42"}',
  ],
  [
    "a type that the next tool refuses",
    { next: next(`${made}.id`) },
    {},
    { id: 42 },
    "ops.lookup would be refused",
    { id: "42" },
  ],
])("%s is refused, and the question stays open", (_name, tasks, make, bad, cause, good) => {
  const world = unanswered(tasks, make);

  expect(vouch(world, bad)).toMatchObject({ ok: false, fields: { output: expect.stringContaining(cause) } });
  expect(world.status).toBe("needs_recovery");

  expect(vouch(world, good).ok).toBe(true);
  if (world.status === "scheduled") world.pass();
  world.endCall();
  expect(world.status).toBe("completed");
});

const guarded = `(has(${made}.id) ? ${made}.id : "none")`;

test.each([
  ["is guarded", { next: next(guarded) }],
  ["is guarded, much later", afterPause(guarded)],
  ["only a skipped task reads", { next: next(`${made}.id`, { if: `${made}.isNew` }) }],
])("a key that %s may be left out", (_name, tasks) => {
  expect(vouch(unanswered(tasks), { isNew: false })).toEqual({ ok: true });
});

test("an output that misses the check is taken, and fails the task", () => {
  const world = unanswered({}, { check: "output.ok" });
  vouch(world, { ok: false });
  expect(world.state.tasks.get("make")!.failure?.kind).toBe("check");
});

test.each([
  ["{“id”: “a b”, “n”: [1, “”]}", { id: "a b", n: [1, ""] }],
  ["{„id“:\u00a0”x”}", { id: "x" }],
  ['{"note": "a “quoted”, word"}', { note: "a “quoted”, word" }],
  ['{“note”: "a “quoted” word"}', { note: "a “quoted” word" }],
  ['```json\n{"id": 1}\n```', { id: 1 }],
])("%s is read as JSON", (typed, value) => {
  expect(parseTypedJson(typed)).toEqual(value);
});
