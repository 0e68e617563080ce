// What is done to the servers, the database and Slack.
import { setTimeout as sleep } from "node:timers/promises";
import { PROCESS_TIMEOUT } from "./project.js";
import type { Random } from "./random.js";
import type { World } from "./world.js";

const victim = async ({ fleet }: World, random: Random) => {
  await fleet.whenReady(1);
  return random.pick(fleet.ready);
};

export const strikes = {
  "kill -9": async (world, random) => world.fleet.end(await victim(world, random), "SIGKILL"),
  "kill -9 of all three": ({ fleet }) =>
    Promise.all([...fleet.servers].map((one) => fleet.end(one, "SIGKILL"))),
  SIGSTOP: async (world, random) =>
    world.fleet.pause(await victim(world, random), PROCESS_TIMEOUT * 1.5 + random.below(PROCESS_TIMEOUT)),
  SIGTERM: async (world, random) => world.fleet.end(await victim(world, random), "SIGTERM"),
  "step-down": ({ replicaSet }) => replicaSet.stepDown(),
  "kill -9 of the primary": ({ replicaSet }) => replicaSet.crashPrimary(),
  async "Slack outage"({ slack }, random) {
    slack.faults.hook = () => "server_error";
    await sleep(2000 + random.below(4000));
    slack.faults.hook = undefined;
  },
} satisfies Record<string, (world: World, random: Random) => Promise<unknown>>;

export type Strike = keyof typeof strikes;

/** Every round has a kill -9. The other strikes are dealt over the rounds, and overlap with it. */
export function plan(rounds: number, random: Random): Strike[][] {
  const perHundred: [Strike, number][] = [
    ["SIGSTOP", 10],
    ["step-down", 6],
    ["SIGTERM", 4],
    ["Slack outage", 3],
    ["kill -9 of the primary", 2],
    ["kill -9 of all three", 2],
  ];
  const others = perHundred.flatMap(([strike, count]) =>
    Array<Strike>(Math.ceil((count * rounds) / 100)).fill(strike),
  );
  const dealt = random.shuffle(Array.from({ length: rounds }, (_, round) => others[round]));
  return dealt.map((other) => (other ? [other, "kill -9"] : ["kill -9"]));
}
