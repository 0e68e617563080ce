// Random graphs meet random commands in random order, and the five promises hold.
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Answer } from "../../engine/rules/commands.js";
import type { CallOutcome, Request } from "../../engine/rules/state.js";
import {
  dice,
  expectLogHoldsAll,
  expectNotStuck,
  expectValidHistories,
  seeded,
  thrower,
} from "./properties.js";
import {
  admin,
  agent,
  approver,
  call,
  finish,
  initiator,
  member,
  outsider,
  parse,
  review,
  say,
  second,
  use,
  World,
} from "./world.js";

type Dice = ReturnType<typeof thrower>;

function randomWorkflow({ below, pick, oneIn }: Dice) {
  const tasks: Record<string, any> = {};
  for (let count = 1 + below(8); count > 0; count--) {
    const earlier = Object.keys(tasks);
    const id = `t${earlier.length}`;
    const needs = earlier.filter(() => oneIn(2));
    const agents = needs.filter((need) => tasks[need].agent);
    const kind = pick([
      call("apply", { target: id }),
      call("apply", { target: id }),
      call("lookup", { target: id }),
      review({
        quorum: 1 + below(2),
        expires: "1h",
        ...(agents.length && oneIn(2) && { changes: agents[0], maxPasses: 2 }),
      }),
      review({ expires: "1h" }),
      agent({ tools: ["ops.lookup"] }),
      { wait: { for: "10m" } },
      { say: "Hello" },
    ]);
    tasks[id] = {
      ...kind,
      needs,
      after: earlier.filter((other) => !needs.includes(other) && oneIn(6)),
      retries: below(2),
      ...(oneIn(6) && { if: "false" }),
      ...(!("approval" in kind) && oneIn(4) && { optional: true }),
      ...("call" in kind && oneIn(6) && { check: "output.state == 'never'" }),
    };
  }
  return {
    tasks,
    finally: { tidy: call("revoke", { target: "${{ run.outcome }}" }) },
    ...(oneIn(5) && { limits: { deadline: "90m" } }),
  };
}

const outcomes: CallOutcome[] = [
  { kind: "result", output: { state: "healthy" } },
  { kind: "result", output: { state: "healthy" } },
  { kind: "error", text: "refused" },
  { kind: "unknown", text: "timed out" },
  { kind: "unsent", text: "not connected" },
];

/** Keeps its own account of what people did and tools said, and holds every call to it. */
class Witness {
  private readonly votes = new Map<string, Set<string>>();
  private readonly approved = new Set<string>();
  /** By task: how often its write may yet be sent. */
  private readonly sendsLeft = new Map<string, number>();
  private seen = 0;

  constructor(
    private readonly world: World,
    private readonly tasks: Record<string, any>,
  ) {}

  answered(request: Request, actor: typeof admin, type: Answer["type"]) {
    const task = request.task!;
    if (request.kind === "recovery") {
      expect([initiator, admin]).toContain(actor);
      if (type === "resend") this.allowResend(task);
    } else if (request.kind === "approval") {
      expect([approver, second]).toContain(actor);
      const votes = this.votes.get(request.id) ?? new Set();
      if (type === "approve") this.votes.set(request.id, votes.add(actor.id));
      if (votes.size >= (this.tasks[task].approval.quorum ?? 1)) this.approved.add(task);
    } else expect(actor).not.toBe(outsider);
  }

  allowResend(task: string) {
    this.sendsLeft.set(task, (this.sendsLeft.get(task) ?? 1) + 1);
  }

  private gatesBefore(id: string): string[] {
    return this.tasks[id].needs.flatMap((need: string) => [
      ...(this.tasks[need].approval && !this.tasks[need].if ? [need] : []),
      ...this.gatesBefore(need),
    ]);
  }

  checkNewCalls() {
    for (const { task, tool, args } of this.world.sent.slice(this.seen)) {
      if (task === "tidy") continue;
      expect(
        this.gatesBefore(task).filter((gate) => !this.approved.has(gate)),
        `${task} ran past a gate`,
      ).toEqual([]);
      if (tool !== "ops.apply") continue;
      expect(args).toEqual({ target: task });
      const left = this.sendsLeft.get(task) ?? 1;
      expect(left, `${task} was repeated unasked`).toBeGreaterThan(0);
      this.sendsLeft.set(task, left - 1);
    }
    this.seen = this.world.sent.length;
  }
}

function playOneMove(world: World, witness: Witness, { below, pick, oneIn }: Dice) {
  const move = below(12);
  const [flying, session] = [pick(world.flying), pick(world.stepping)];
  const request = pick(oneIn(4) ? [...world.state.requests.values()] : world.open);
  if (move < 3 && flying) {
    const outcome = pick(outcomes);
    if (outcome.kind === "error" || outcome.kind === "unsent") witness.allowResend(flying.task);
    world.endCall(outcome, flying);
  } else if (move < 5 && session) {
    world.reply(
      pick([
        finish(),
        finish(),
        finish({ outcome: "failed" }),
        say("Hm."),
        use("ops__lookup", { target: "x" }),
        use("ask", { question: "?" }),
      ]),
      session,
    );
  } else if (move < 9 && request) {
    const actor = pick([approver, approver, second, second, initiator, member, admin, outsider]);
    const type = pick([
      "approve",
      "approve",
      "approve",
      "reject",
      "changes",
      "happened",
      "resend",
      "fail",
      "resume",
    ] as const);
    const command = {
      type: "answer",
      request: request.id,
      answer: { type, comment: "Why" },
      actor,
      id: `click-${world.log.length}`,
    } as const;
    const before = world.log.length;
    const result = world.send(command);
    if (result.ok) witness.answered(request, actor, type);
    else expect([result.message.length > 0, world.log.length]).toEqual([true, before]);
    const stored = world.log.length;
    expect([world.send(command).ok, world.log.length], "a redelivery counts once").toEqual([
      result.ok,
      stored,
    ]);
  } else if (move === 9) world.crash(below(3) * 60_000);
  else if (move === 10 && oneIn(4)) {
    const actor = pick([outsider, approver, initiator, admin]);
    if (world.act(actor, { type: "cancel" }).ok) expect([initiator, admin]).toContain(actor);
  } else if (move === 10) world.write(pick([outsider, admin, initiator]), "yes, approved");
  else world.pass(pick([1000, 60_000, 11 * 60_000]));
}

function helpAlong(world: World, witness: Witness) {
  const request = world.open.find(({ kind }) => kind !== "timer");
  if (world.flying.length) world.endCall();
  else if (world.stepping.length)
    world.reply(world.stepping[0]!.kind === "consultation" ? say("Yes.") : finish());
  else if (!request) world.pass();
  else if (request.kind === "question") world.write(initiator, "Go on.", request.session);
  else if (request.kind !== "approval")
    world.answer(initiator, request.kind === "stall" ? "resume" : "happened", request);
  else
    for (const actor of [approver, second])
      if (world.answer(actor, "approve", request).ok) witness.answered(request, actor, "approve");
}

test("no order of commands skips a gate, repeats a write, loses a change or strands a run", () => {
  const endings = new Set<string>();
  fc.assert(
    fc.property(dice(150), dice(150), (forGraph, forMoves) => {
      const workflow = randomWorkflow(thrower(forGraph));
      fc.pre(parse(workflow).workflow !== undefined);
      const world = new World(workflow);
      const witness = new Witness(world, workflow.tasks);
      const moves = thrower(forMoves);
      for (let turns = 0; world.state.finishedAt === undefined; turns++) {
        witness.checkNewCalls();
        expect(turns, "the run does not end").toBeLessThan(400);
        if (moves.hasMore()) playOneMove(world, witness, moves);
        else helpAlong(world, witness);
        expectNotStuck(world);
      }
      witness.checkNewCalls();
      expectLogHoldsAll(world);
      expectValidHistories(world.state);
      expect(world.sent.at(-1)?.task, "finally comes last").toBe("tidy");
      expect(Object.values(world.tasks)).not.toContain("pending");
      endings.add(world.status);
    }),
    seeded,
  );
  expect([...endings]).toEqual(expect.arrayContaining(["completed", "failed", "rejected", "canceled"]));
});
