import { expect, test } from "vitest";
import { agent, initiator, say, use, World } from "./world.js";

function triage(limits = {}) {
  const world = new World({ limits, tasks: { triage: agent({ interactive: true }) } });
  return { world, fire: () => world.send({ type: "event", from: "alerts", text: "now on two pods" }) };
}

test.each([
  ["has replied", say("One pod is down.")],
  ["sleeps", use("sleep", { for: "1h" })],
])("an agent that %s hears an event at once, also one that came as it wrote", (_name, reply) => {
  const [after, during] = [triage(), triage()];
  after.world.reply(reply);
  after.fire();
  during.fire();
  during.world.reply(reply);
  for (const { world } of [after, during]) {
    world.crash(60_000);
    expect([world.open, world.heard()]).toEqual([[], expect.stringContaining("now on two pods")]);
  }
});

test.each<[string, (world: World) => unknown]>([
  ["has asked", (world) => world.reply(use("ask", { question: "Shall I look?" }))],
  ["was stopped", (world) => world.act(initiator, { type: "stop" })],
])("an agent that %s hears an event with the next message", (_name, wait) => {
  const { world, fire } = triage();
  wait(world);
  fire();
  expect([world.status, world.stepping]).toEqual(["needs_input", []]);
  world.write(initiator, "Go on");
  expect(world.heard()).toMatch(/now on two pods.*Go on/);
});

test("a repeating alert uses up no conversation's turns, and wakes its agent 20 times at most", () => {
  const { world, fire } = triage({ modelTurns: 2 });
  for (let times = 0; times < 25; times++) {
    if (world.stepping.length) world.reply(say("Still down."));
    fire();
  }
  expect([world.status, world.state.steps.size]).toEqual(["needs_input", 21]);
});
