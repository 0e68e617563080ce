// Random graphs meet random commands in random order, and the five promises hold.
import fc from "fast-check";
import { expect, test } from "vitest";
import { helpAlong, playOneMove } from "./moves.js";
import {
  dice,
  expectLogHoldsAll,
  expectNotStuck,
  expectValidHistories,
  seeded,
  thrower,
} from "./properties.js";
import { randomWorkflow } from "./random-workflow.js";
import { Witness } from "./witness.js";
import { parse, World } from "./world.js";

test("no order of commands skips a gate, repeats a write, loses a change or strands a run", () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(dice(150), dice(400), fc.boolean(), (forGraph, forMoves, hasSessions) => {
      const workflow = randomWorkflow(thrower(forGraph));
      fc.pre(parse(workflow).workflow !== undefined);
      const world = new World(workflow, { hasSessions });
      const witness = new Witness(world, workflow.tasks);
      const moves = thrower(forMoves);
      for (let turns = 0; world.state.finishedAt === undefined; turns++) {
        witness.checkNewCalls();
        expect(turns, "the run does not end").toBeLessThan(1000);
        if (moves.hasMore()) playOneMove(world, witness, moves);
        else helpAlong(world, witness);
        expectNotStuck(world);
      }
      witness.checkNewCalls();
      expectLogHoldsAll(world);
      expectValidHistories(world.state);
      expect(world.sent.at(-1)?.task, "finally comes last").toBe("tidy");
      expect(Object.values(world.tasks)).not.toContain("pending");
      const { requests, sessions } = world.state;
      for (const { kind } of [...requests.values(), ...sessions.values()]) reached.add(kind);
      for (const { outcome } of requests.values()) reached.add(outcome?.kind ?? "open");
      if ([...requests.values()].some((request) => "repeats" in request)) reached.add("approved again");
      reached.add(world.status);
    }),
    seeded,
  );
  const endings = ["completed", "failed", "rejected", "canceled", "timed_out"];
  const waits = [
    "form",
    "question",
    "presence",
    "elicitation",
    "recovery",
    "stall",
    "budget",
    "timer",
    "worker",
  ];
  const sessions = ["branch", "delegate", "consultation"];
  const recoveries = ["resend", "send_anyway", "approved again"];
  expect([...endings, ...waits, ...sessions, ...recoveries].filter((kind) => !reached.has(kind))).toEqual([]);
});
