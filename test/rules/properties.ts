// What must hold of every run after every command.
import fc from "fast-check";
import { expect } from "vitest";
import type { RunState } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import { wakeAt } from "../../engine/rules/wake.js";
import type { World } from "./world.js";

export const seeded = {
  seed: Number(process.env.SEED ?? 20270104),
  numRuns: Number(process.env.RUNS ?? 120),
};

/** A list of dice, so that a failing case shrinks to few and small throws. */
export const dice = (minLength: number) => fc.array(fc.nat(9999), { minLength, maxLength: minLength * 2 });

export function thrower(throws: number[]) {
  let at = 0;
  const below = (bound: number) => (throws[at++] ?? 0) % bound;
  return {
    below,
    pick: <Item>(items: readonly Item[]) => items[below(items.length || 1)]!,
    oneIn: (odds: number) => below(odds) === odds - 1,
    hasMore: () => at < throws.length,
  };
}

export type Dice = ReturnType<typeof thrower>;

const plain = (state: RunState) =>
  JSON.parse(
    JSON.stringify(state, (key, value) => {
      // Tasks refer to each other and to their group in circles.
      if (key === "group" || key === "outer") return value?.prefixes;
      if (key === "owner") return value?.id;
      if (["needs", "after", "dependents"].includes(key) && Array.isArray(value))
        return value.map((task: any) => task.id ?? task);
      return value instanceof Map || value instanceof Set ? [...value] : value;
    }),
  );

export function expectLogHoldsAll(world: World) {
  expect(plain(world.refolded())).toEqual(plain(world.state));
}

/** The calls of unknown outcome, but for those on which a person chose Fail task. */
function unknownIn({ calls, requests }: RunState) {
  return [...calls.values()]
    .filter(({ status, request }) => {
      const asked: any = requests.get(request!);
      return status === "unknown" && (asked?.outcome?.kind !== "failed" || asked.isHeld);
    })
    .map(({ id }) => id);
}

export function expectNotStuck(world: World) {
  const { state } = world;
  if (state.finishedAt !== undefined) {
    expect([world.flying, world.stepping]).toEqual([[], []]);
    const asked = world.open.map((request) => request.kind === "recovery" && request.call);
    expect(asked, "a finished run asks about its unknown writes, and nothing else").toEqual(unknownIn(state));
    return;
  }
  // While a `verify` is at work, nobody is asked yet.
  const isAsked = (id: string) => !state.unsettledCalls.has(state.calls.get(state.calls.get(id)!.evidence!)!);
  if (!state.interruption && unknownIn(state).some(isAsked)) expect(world.status).toBe("needs_recovery");
  const waysOn = world.open.length + world.flying.length + world.stepping.length + Number(!!world.opening);
  expect(
    waysOn > 0 || state.hold !== undefined || wakeAt(state) !== undefined,
    "nothing can move the run on",
  ).toBe(true);
  expect(waitingFor(state)).not.toBe("");
  const { position } = state;
  world.pass(0);
  expect(state.position, "the last command left work for a tick that nothing sends").toBe(position);
}

export function expectValidHistories({ sessions }: RunState) {
  for (const { history } of sessions.values()) {
    const asked = history.map((message) =>
      message.role === "assistant"
        ? message.parts.flatMap((part) => (part.type === "tool" ? part.id : []))
        : [],
    );
    const answered = history.map((message) =>
      message.role === "tool" ? message.replies.map(({ id }) => id) : [],
    );
    expect([...answered, []]).toEqual([[], ...asked]);
    expect(new Set(asked.flat()).size).toBe(asked.flat().length);
  }
}
