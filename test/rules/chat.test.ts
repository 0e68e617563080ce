import fc from "fast-check";
import { expect, test } from "vitest";
import type { Answer } from "../../engine/rules/commands.js";
import { isParticipant } from "../../engine/rules/access.js";
import { MAIN } from "../../engine/rules/lookup.js";
import type { Actor } from "../../engine/rules/people.js";
import type { Approval } from "../../engine/rules/state.js";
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
  initiator,
  member,
  outsider,
  parse,
  say,
  second,
  sre,
  use,
  World,
} from "./world.js";

const DAY = 24 * 3600_000;
const triggers = [{ mention: {} }];
const third: Actor = { ...second, id: "U0THIRD", name: "third" };
const starter = (actor: Actor): Actor => ({ ...actor, roles: [...actor.roles, "requester"] });

function chat(options = {}, tasks = {}) {
  const help = agent({ interactive: true, tools: ["ops.lookup", "ops.apply"], approval: sre, ...options });
  const origin = {
    chat: { thread: "1", firstMention: "1", number: 0 },
    mention: { ts: "1", text: "Hello", writtenAt: 0 },
  };
  const limits = { modelTurns: 500, toolCalls: 500 };
  const world = new World({ triggers, limits, tasks: { help, ...tasks } }, { origin });
  let ts = 1;
  const mention = (actor: Actor, text: string) =>
    world.act(actor, { type: "mention", ts: String(++ts), text, writtenAt: world.now });
  return { world, mention };
}

test("after a day of silence the run completes, and begins nothing more", () => {
  const { world, mention } = chat({}, { later: call("apply", { target: "db" }, { needs: ["help"] }) });
  world.reply(say("Hi."));
  world.pass(DAY - 1);
  mention(outsider, "Still there?");
  world.reply(use("ask", { question: "Yes. And you?" }));
  world.pass(DAY - 1);
  expect(world.status).toBe("needs_input");

  world.now += 1;
  expect(mention(outsider, "Too late")).toMatchObject({ ok: false, code: "closed" });
  expect([world.status, world.sent, world.state.threadHeard.has("3")]).toEqual(["completed", [], false]);
});

test("a vote is lost for one turn, and not by a question about an open card", () => {
  const { world, mention } = chat();
  world.reply(say("Hi."));
  mention(starter(approver), "Look around");
  world.reply(say("All is well."));
  mention(outsider, "Apply it");
  world.reply(use("ops__apply", { target: "db" }));
  mention(starter(approver), "Why that?");

  expect(world.answer(approver, "approve").ok).toBe(true);
  expect([world.sent.length, isParticipant(world.state, outsider)]).toEqual([1, false]);
});

test("whoever is talking may fill in the agent's form, and then has no vote", () => {
  const { world } = chat();
  world.reply(use("ask", { question: "Where?", fields: { target: { type: "string" } } }));
  const answer = { type: "values", values: { target: "db" } } as const;
  expect([world.answer(admin, answer).ok, world.answer(starter(approver), answer).ok]).toEqual([false, true]);
  world.reply(use("ops__apply", { target: "db" }));
  expect([world.answer(approver, "approve").ok, world.answer(second, "approve").ok]).toEqual([false, true]);
});

test("a confirmation is the initiator's, whoever asked", () => {
  const { world, mention } = chat({ approval: undefined });
  world.reply(say("Hi."));
  mention(outsider, "Apply it");
  world.reply(use("ops__apply", { target: "db" }));
  expect([world.answer(outsider, "approve").ok, world.answer(initiator, "approve").ok]).toEqual([
    false,
    true,
  ]);
});

test.for([
  [{ audience: "participants" }, {}, 'Add "audience: channel"'],
  [{ inputs: { service: { type: "string" } } }, {}, '"service" cannot be required'],
  [{}, { other: triggers }, '"other" also answers mentions in every channel'],
  [
    { triggers: [{ mention: { channels: ["C1", "C2"] } }] },
    { other: [{ mention: { channels: ["C2"] } }] },
    "in C2",
  ],
  [{ tasks: { help: agent({ workflows: ["deplyo"] }) } }, { deploy: [] }, 'Unknown workflow "deplyo"'],
] as const)("check refuses %j beside %j", ([file, others, message]) => {
  const tasks = { help: agent() };
  const files = Object.entries(others).map(([name, own]) => [name, { triggers: own, tasks }]);
  const { problems } = parse({ triggers, tasks, ...file }, Object.fromEntries(files));
  expect(problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test("with several people talking, no words are lost and nobody lets out a call that they asked for", () => {
  const reached = new Set<string>();
  const talkers = [initiator, starter(approver), starter(second), outsider, admin];
  fc.assert(
    fc.property(dice(300), (throws) => {
      const { below, pick, oneIn, hasMore } = thrower(throws);
      const escalate = { after: "1m", to: { users: [outsider.id] } };
      const { world, mention } = chat({ approval: { ...sre, escalate, editable: ["amount"] } });
      let askers = new Set([initiator.id]);
      const barredFrom = new Map<string, Set<string>>();
      const approved: string[] = [];
      const words: string[] = [];

      while (hasMore() && world.state.finishedAt === undefined) {
        const move = below(12);
        const request = pick(world.open.filter(({ kind }) => kind !== "question"));
        const before = world.sent.length;
        if (move < 4 && world.stepping.length) {
          const session = pick(world.stepping);
          const args = { target: pick(["a", "b"]) };
          const plan = use("request_approval", {
            title: "Plan",
            calls: [{ tool: "ops__apply", with: args }],
          });
          const isOwed = session.assignment?.phase === "stopped";
          const part = pick([say("Done."), use("ops__apply", args), use("ops__apply", args), plan]);
          world.reply(part, session);
          const isAtRest = world.open.some(({ kind }) => kind === "question");
          if (isAtRest && !isOwed && session.kind === "main") askers = new Set();
        } else if (move < 6 && world.flying.length)
          world.endCall(oneIn(3) ? { kind: "unknown", text: "No answer." } : undefined);
        else if (move < 8) {
          const [actor, text] = [pick(talkers), `word-${words.length}-${world.state.position}.`];
          const result = mention(actor, text);
          expect(result.ok, "only those who may start it are answered").toBe(actor !== admin);
          if (result.ok) askers.add(actor.id);
          if (result.ok && !result.note) words.push(text);
        } else if (move < 11 && request?.kind === "recovery") world.answer(initiator, "resend", request);
        else if (move < 11 && request) {
          const [actor, to] = [pick([...talkers, third, third, member]), pick([approver, second, third])];
          const answer = pick<Answer>([
            { type: "approve" },
            { type: "approve" },
            { type: "reject" },
            { type: "edit", edits: [{ permit: 0, args: { amount: below(3) } }] },
            { type: "reassign", to: [to.id] },
          ]);
          const barred = barredFrom.get(request.id)!;
          const { ok } = world.answer(actor, answer, request, answer.type === "reassign" ? [to] : []);
          if (ok) expect(barred).not.toContain(answer.type === "reassign" ? to.id : actor.id);
          if (ok && (answer.type === "approve" || answer.type === "edit")) approved.push(request.id);
          const { subject, repeats, escalatedAt } = request as Approval;
          if (ok) reached.add(answer.type).add(repeats ? "again" : subject);
          if (ok && escalatedAt) reached.add("escalated");
        } else if (oneIn(3)) world.act(pick(talkers), { type: "stop" });
        else if (oneIn(4)) world.crash();
        else world.pass(60_000);

        for (const { id } of world.open)
          if (!barredFrom.has(id)) barredFrom.set(id, new Set([initiator.id, ...askers]));
        for (const { tool } of world.sent.slice(before))
          expect(approved.pop(), `each sending of ${tool} has an approval of its own`).toBeDefined();
        expectNotStuck(world);
      }
      const held = JSON.stringify(
        [...world.state.sessions.values()].map(({ history, inbox }) => [history, inbox]),
      );
      const remarks = JSON.stringify([...world.state.requests.values()]);
      expect(words.filter((word) => !held.includes(word) && !remarks.includes(word))).toEqual([]);
      expectLogHoldsAll(world);
      expectValidHistories(world.state);
    }),
    { ...seeded, numRuns: seeded.numRuns / 3 },
  );
  expect([...reached].sort()).toEqual([
    "again",
    "approve",
    "call",
    "edit",
    "escalated",
    "plan",
    "reassign",
    "reject",
  ]);
});

test("in a run's own thread an outsider's talk is answered once, and each of their mentions", () => {
  const world = new World({ tasks: { help: agent() } });
  const write = (isAddressed: boolean) =>
    world.act(outsider, { type: "message", session: MAIN, text: "Hello", writtenAt: world.now, isAddressed });
  const told = { ok: true, note: expect.stringContaining("not one of this run's participants") };
  expect([write(false), write(false), write(true)]).toEqual([told, { ok: true }, told]);
});
