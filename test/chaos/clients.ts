// The programs that use the API: they start and cancel runs, send signals, and do workers' tasks.
import { setTimeout as sleep } from "node:timers/promises";
import { approvers, initiators, type Kind, OUTSIDER, ROBOT, WORKER_TIMEOUT } from "./project.js";
import type { World } from "./world.js";

/** Of every 42 runs. Schedules add their own. */
const shares: Partial<Record<Kind, number>> = {
  approval: 3,
  private: 2,
  quorum: 1,
  expiring: 1,
  unanswered: 1,
  agent: 3,
  question: 1,
  form: 1,
  signal: 3,
  worker: 2,
  wait: 2,
  cancel: 2,
  lock: 3,
  selecting: 2,
  viewing: 2,
  roaming: 1,
  list: 2,
  outer: 1,
  queue: 4,
  polling: 1,
  rechecked: 1,
  verified: 2,
  asking: 1,
};
const deck = Object.entries(shares).flatMap(([kind, share]) => Array<Kind>(share).fill(kind as Kind));

function expectStatus({ status, body }: { status: number; body: any }, ...expected: number[]) {
  if (!expected.includes(status)) throw new Error(`The API answered ${status}: ${body.detail}`);
}

export async function startRun(world: World, index: number) {
  const { fleet, seen } = world;
  const kind = world.random(`deck ${Math.floor(index / deck.length)}`).shuffle(deck)[index % deck.length]!;
  const label = `start-${index}`;
  const random = world.random(label);
  const initiator = random.pick(initiators);
  const [first, second] = random.shuffle(approvers) as [string, string];
  // Neighbours share a key, so that they contend for a lock or a signal.
  const key = `key-${Math.floor(index / deck.length)}`;
  const body = {
    workflow: kind,
    inputs: { label, key, first, second },
    channel: random.pick(world.channels),
  };
  if (kind === "signal") void world.meanwhile(sleep(random.below(2000)).then(() => signal(world, key)));

  await sleep(random.below(2000));
  const sentAt = Date.now();
  let answer = await fleet.api(initiator, "POST", "/runs", body);
  while (kind === "lock" && answer.status === 409 && !world.isOver()) {
    await sleep(500 + random.below(1000));
    answer = await fleet.api(initiator, "POST", "/runs", body);
  }
  expectStatus(answer, 201);
  const run = answer.body.id;
  seen.orders.push({ run, kind, label, initiator, approvers: [first, second], key, sentAt, at: Date.now() });

  if (kind !== "cancel") return;
  await sleep(random.below(1500));
  // A repeat of a cancellation whose answer was lost finds the run over.
  expectStatus(await fleet.api(initiator, "POST", `/runs/${run}/cancel`), 200, 409);
  seen.cancels.push(run);
}

/** One key's alert comes and goes. The next firing often finds the last run still cleaning up. */
export async function flap(world: World, key: string) {
  const random = world.random(key);
  async function send(status: string, label: string) {
    await sleep(random.below(700));
    expectStatus(await world.fleet.request(ROBOT, "POST", "/hooks/alerts", { status, key, label }), 202);
  }
  await send("resolved", `${key}-stray`);
  for (const label of ["a", "b", "c"].map((turn) => `${key}-${turn}`)) {
    const repeats = random.below(4);
    await send("firing", label);
    for (let repeat = 0; repeat < repeats; repeat++) await send("firing", `${label}-repeat`);
    await send("resolved", label);
    world.seen.alerts.push({ key, label, repeats });
  }
}

/** Somebody who is not listened to gets in first. */
async function signal({ fleet, seen, newWord }: World, key: string) {
  for (const user of [OUTSIDER, ROBOT]) {
    const word = newWord();
    expectStatus(await fleet.api(user, "POST", "/signals", { name: "ready", key, payload: { word } }), 202);
    seen.words.push({ from: "signal", word, key, isAllowed: user === ROBOT });
  }
}

/** Now and then it falls silent with a task in hand, and reports when that may have gone to another. */
export async function work(world: World, name: string) {
  const random = world.random(name);
  const post = (path: string, body = {}) => world.fleet.api(ROBOT, "POST", `/workers${path}`, body);
  const { id } = (await post("", { pool: "builders", name })).body;
  while (!world.isOver()) {
    const answer = await post(`/${id}/claims`);
    expectStatus(answer, 200);
    const { claim } = answer.body;
    if (!claim) {
      await sleep(1000);
      continue;
    }
    const report = (type: string, body?: object) => post(`/${id}/claims/${claim.id}/${type}`, body);
    if (claim.state === "stale") await report("reclaim");
    await report("activity", { text: `Looking for the word, as attempt ${world.newWord()}.` });
    const permission = world.newWord();
    await report("permission", { id: permission, title: permission, input: { command: permission } });
    await sleep(random.chance(0.1) ? WORKER_TIMEOUT * 2.5 : random.below(500));
    let standing;
    do {
      await sleep(300);
      const held = (await post(`/${id}/heartbeat`)).body.claim;
      standing = held?.permissions?.find((one: any) => one.id === permission);
    } while (standing?.state === "pending" && !world.isOver());
    // Whatever the answer was it tries twice, and once at most may that succeed.
    let isSettled = standing?.outcome === "rejected";
    for (let tries = 0; tries < 2; tries++) {
      const use = await report("use", { permission });
      expectStatus(use, 200, 403, 404, 409);
      if (use.status === 200) world.seen.uses.push({ run: claim.run, at: Date.now() });
      isSettled ||= use.status === 200;
    }
    if (!isSettled) continue;
    const word = world.newWord();
    const completion = await report("complete", { output: { word } });
    expectStatus(completion, 200, 409);
    if (completion.status === 200) world.seen.words.push({ from: "worker", word, run: claim.run });
  }
}
