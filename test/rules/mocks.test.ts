import { expect, test } from "vitest";
import { call, World } from "./world.js";

const outputs = ({ state }: World) =>
  Object.fromEntries([...state.tasks].map(([id, { output }]) => [id, output]));
const results = (...values: number[]) => values.map((n) => ({ result: { n } }));

test("in a test run, calls that start together take a list in turn, and a task's own mock is for it alone", () => {
  const tasks = Object.fromEntries(
    ["a", "b", "own", "c", "d"].map((id) => [id, call("apply", { target: id })]),
  );
  const mocks = { "ops.apply": [{ task: "own", result: { n: 9 } }, ...results(1, 2, 3)] };
  expect(outputs(new World({ tasks }, { test: { mocks } }))).toEqual({
    a: { n: 1 },
    b: { n: 2 },
    own: { n: 9 },
    c: { n: 3 },
    d: { n: 3 },
  });
});

test("a mocked write whose process is lost is played with the same mock, and nobody is asked", () => {
  const tasks = { soak: { wait: { for: "1m" } }, a: call("apply", { target: "a" }, { needs: ["soak"] }) };
  const world = new World({ tasks }, { test: { mocks: { "ops.apply": results(1, 2) } } });
  world.playsMocks = false;
  world.pass();
  expect(world.flying).toHaveLength(1);
  world.playsMocks = true;
  world.crash();
  expect([world.status, outputs(world).a]).toEqual(["completed", { n: 1 }]);
});

test("a mocked signal asks nobody, waits for a server, and takes no answer to an earlier try", () => {
  const tasks = { soak: { wait: { for: "1m" } }, built: { needs: ["soak"], signal: { name: "built" } } };
  const world = new World({ tasks }, { test: { mocks: { "task:built": results(1) } } });
  world.playsMocks = false;
  world.pass();
  expect([world.open, world.state.hold?.reason]).toEqual([[], "server"]);
  expect(world.send({ type: "task_mocked", task: "built", tries: 0, output: {} }).ok).toBe(false);
  expect(world.tasks.built).toBe("in_progress");
});
