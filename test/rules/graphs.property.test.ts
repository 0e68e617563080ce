// Random graphs meet random commands in random order, and the five promises hold.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ruleOf } from "../../engine/rules/requests/kinds/index.js";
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

/** A run's status is read from these indexes, so that it costs the same however many items wait. */
function expectStatusIndexed({ state, open }: World) {
  const waiting = [...state.active, ...state.unsettledCalls, ...state.sessions.values()];
  const idsOf = (all: Iterable<{ id: string }>) => [...all].map(({ id }) => id).sort();
  const filed = [...state.requestsByStatus].flatMap(([status, all]) => idsOf(all).map((id) => id + status));
  expect([filed.sort(), idsOf(state.backingOff)]).toEqual([
    open.map((request) => request.id + ruleOf(request).status(request)[0]).sort(),
    idsOf(waiting.filter(({ notBefore }) => notBefore !== undefined)),
  ]);
}

test("no order of commands skips a gate, repeats a write, loses a change or strands a run", () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(dice(150), dice(400), fc.boolean(), (forGraph, forMoves, hasSessions) => {
      const { workflow, others } = randomWorkflow(thrower(forGraph));
      fc.pre(parse(workflow, others).workflow !== undefined);
      const world = new World(workflow, { hasSessions, others });
      const witness = new Witness(world, workflow, others);
      const moves = thrower(forMoves);
      for (let turns = 0; world.state.finishedAt === undefined; turns++) {
        witness.checkNewCalls();
        expect(turns, "the run does not end").toBeLessThan(1000);
        if (moves.hasMore()) playOneMove(world, witness, moves);
        else helpAlong(world, witness);
        expectNotStuck(world);
        expectStatusIndexed(world);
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
      for (const { definition, parts, misses, lapses } of world.state.tasks.values()) {
        if (parts.length) reached.add(definition.kind);
        if (misses) reached.add("miss");
        if (lapses) reached.add("lapse");
      }
      if ([...world.state.calls.values()].some(({ isVerified }) => isVerified)) reached.add("verified");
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
  const runbooks = ["each", "workflow", "miss", "lapse", "verified"];
  const recoveries = ["resend", "send_anyway", "approved again"];
  expect(
    [...endings, ...waits, ...sessions, ...recoveries, ...runbooks].filter((kind) => !reached.has(kind)),
  ).toEqual([]);
});
