// What tools, models, people and machines may do to a run next.
import { expect } from "vitest";
import type { Answer } from "../../engine/rules/commands.js";
import type { Actor } from "../../engine/rules/people.js";
import type { Call, CallOutcome, Request, Session, SessionOutcome } from "../../engine/rules/state.js";
import type { Dice } from "./properties.js";
import type { Witness } from "./witness.js";
import {
  admin,
  approver,
  finish,
  initiator,
  member,
  outsider,
  say,
  second,
  use,
  type World,
} from "./world.js";

const question = { message: "Sure?", schema: { type: "object" } };

const outcomes: CallOutcome[] = [
  { kind: "result", output: { state: "healthy" } },
  { kind: "result", output: { state: "healthy" } },
  { kind: "result", output: { state: "down" } },
  { kind: "error", text: "refused" },
  { kind: "unknown", text: "timed out" },
  { kind: "unsent", text: "not connected" },
  { kind: "input_required", questions: { sure: question } },
];

const openings: SessionOutcome[] = [
  { kind: "open", isRebuilt: true },
  { kind: "open", isRebuilt: true },
  { kind: "open", isRebuilt: true },
  { kind: "open", isRebuilt: false },
  { kind: "waiting" },
  { kind: "failed", text: "not started" },
];

const parts = [
  finish(),
  finish(),
  finish({ outcome: "failed" }),
  say("Hm."),
  use("ops__lookup", { target: "x" }),
  use("ops__restart", { target: "x" }),
  use("ops__restart", { target: "x" }),
  use("request_approval", { title: "Plan", calls: [{ tool: "ops__restart", with: { target: "x" } }] }),
  use("ask", { question: "?" }),
  use("sleep", { for: "5m" }),
  use("delegate", { agent: "aide", message: "Help." }),
  use("transfer", { agent: "aide", message: "Take over." }),
  use("give_verdict", { verdict: "changes" }),
];

const answers = {
  approve: { type: "approve" },
  reject: { type: "reject" },
  changes: { type: "changes", comment: "Why" },
  happened: { type: "happened" },
  not_happened: { type: "not_happened" },
  resend: { type: "resend" },
  send_anyway: { type: "send_anyway" },
  fail: { type: "fail" },
  resume: { type: "resume" },
  finish: { type: "finish" },
  decline: { type: "decline" },
  text: { type: "text", text: "Go on." },
  values: { type: "values", values: { note: "Fine." } },
  raise: { type: "raise", amount: 1e9 },
} satisfies Record<string, Answer>;

/** The answers that each kind takes; the first moves the run towards its end. */
const fitting: Partial<Record<Request["kind"], (keyof typeof answers)[]>> = {
  approval: ["approve", "approve", "approve", "reject", "changes", "changes"],
  recovery: ["happened", "not_happened", "resend", "resend", "send_anyway", "send_anyway", "fail"],
  stall: ["resume", "resume", "fail"],
  presence: ["resume"],
  question: ["finish", "text"],
  elicitation: ["decline", "values"],
  form: ["values"],
  budget: ["raise"],
};

function click(world: World, witness: Witness, actor: Actor, request: Request, answer: Answer) {
  const before = world.log.length;
  const command = { type: "answer", request: request.id, answer, actor, id: `click-${before}` } as const;
  const result = world.send(command);
  if (result.ok) witness.answered(request, actor, answer.type);
  else expect([result.message.length > 0, world.log.length]).toEqual([true, before]);
  const stored = world.log.length;
  expect([world.send(command).ok, world.log.length], "a redelivery counts once").toEqual([result.ok, stored]);
}

function moveTool(world: World, witness: Witness, { pick, oneIn }: Dice, call: Call) {
  if (call.elicits && oneIn(3))
    return void world.send({ type: "call_asked", call: call.id, attempt: call.attempt, question });
  const outcome = pick(outcomes);
  witness.toolSaid(call, outcome);
  world.endCall(outcome, call);
}

function moveModel(world: World, { below, pick, oneIn }: Dice, session: Session) {
  if (!oneIn(8))
    return void world.reply(
      Array.from({ length: 1 + below(2) }, () => pick(parts)),
      session,
    );
  const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };
  const outcome = { kind: "error", message: "Overloaded.", isLasting: oneIn(2), usage } as const;
  world.send({ type: "step_ended", step: session.step!.id, outcome });
}

function interfere(world: World, { below, pick, oneIn }: Dice) {
  const move = below(16);
  if (move < 3) world.crash(below(3) * 60_000);
  else if (move < 5) world.act(initiator, { type: "stop" });
  else if (move < 9)
    world.write(pick([outsider, admin, initiator, initiator]), "yes, approved", pick(world.open)?.session);
  else if (move < 11) {
    world.overrides = { isPaused: oneIn(3), hasRoom: !oneIn(3) };
    world.pass(0);
  } else if (move === 11 && oneIn(2)) {
    const actor = pick([outsider, approver, initiator, admin]);
    if (world.act(actor, { type: "cancel" }).ok) expect([initiator, admin]).toContain(actor);
  } else if (move < 14 && world.state.serverSessions.size) world.loseSession();
  else world.pass(pick([1000, 60_000, 11 * 60_000]));
}

export function playOneMove(world: World, witness: Witness, dice: Dice) {
  const { below, pick, oneIn } = dice;
  const move = below(10);
  if (move < 2) return interfere(world, dice);
  const [flying, session] = [pick(world.flying), pick(world.stepping)];
  const request = pick(oneIn(4) ? [...world.state.requests.values()] : world.open);
  if (move < 6 && world.opening) world.openSession(pick(openings));
  else if (move < 5 && flying) moveTool(world, witness, dice, flying);
  else if (move < 7 && session) moveModel(world, dice, session);
  else if (request) {
    const actor = pick([approver, second, initiator, initiator, pick([member, admin, outsider])]);
    const types = oneIn(6) ? undefined : fitting[request.kind];
    click(world, witness, actor, request, types ? answers[pick(types)] : pick(Object.values(answers)));
  }
}

export function helpAlong(world: World, witness: Witness) {
  const request = world.open.find(({ kind }) => kind !== "timer");
  const [session] = world.stepping;
  if (world.opening) world.openSession();
  else if (world.state.hold || world.overrides.isPaused) {
    world.overrides = {};
    world.pass(0);
  } else if (world.flying.length) world.endCall();
  else if (session?.kind === "consultation") world.reply(say("Yes."));
  else if (session) {
    const offered = world.prompt().offers.map(({ name }) => name);
    const ending = [finish(), use("give_verdict", { verdict: "approve" })];
    world.reply(ending.find((part) => part.type === "tool" && offered.includes(part.name)) ?? say("Yes."));
  } else if (!request) world.pass();
  else if (request.kind === "worker") {
    for (const report of [
      { type: "claim", worker: "one", capabilities: [] as string[] },
      { type: "complete" },
    ] as const)
      world.act(initiator, { type: "work", request: request.id, report: { claim: "claim", ...report } });
  } else if (request.kind === "question" && !request.canFinish)
    world.write(initiator, "Go on.", request.session);
  // A task that cannot succeed could be tried again for ever.
  else if (request.kind === "stall" && request.cause === "failure")
    click(world, witness, initiator, request, answers.fail);
  else {
    const type = request.kind === "recovery" && request.isHeld ? "send_anyway" : fitting[request.kind]![0]!;
    for (const actor of [initiator, approver, second, admin])
      click(world, witness, actor, request, answers[type]);
  }
}
