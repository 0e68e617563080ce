// Live choices, and what expressions look up: people, files and the run's link.
import { describe, expect, test } from "vitest";
import { decide } from "../../engine/rules/decide.js";
import type { Approval, RequestOf } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import { type Lookup, LookupsNeeded, nobody } from "../../engine/workflow/cel-lookups.js";
import { agent, approver, call, initiator, review, World } from "./world.js";

const wanted = (world: World) =>
  [...decide(world.refolded(), { type: "tick" }, world.facts).wanted.values()].map(({ name }) => name);
const tell = (world: World, kind: Lookup["kind"], name: string, value: any) =>
  world.send({ type: "looked_up", lookup: { kind, name }, found: { value } });
const tellWho = (world: World, email: string, id = approver.id) =>
  tell(world, "person", email, { id, name: "Someone", email });
const manager = "${{ person('boss@example.com').id }}";

describe("a form's choices", () => {
  function asked(field: object, teams: unknown) {
    const fields = { team: { type: "string", enum: "${{ tasks.list.output.teams }}", ...field } };
    const world = new World({
      tasks: { list: call("lookup", { target: "a" }), pick: { needs: ["list"], form: { fields } } },
    });
    world.endCall({ kind: "result", output: { teams } as any });
    return world;
  }

  test("come from an expression, each once, and bind the answer", () => {
    const world = asked({ default: "${{ tasks.list.output.teams[1] }}" }, ["a", "b", "a"]);
    expect((world.open[0] as RequestOf<"form">).schema.properties).toEqual({
      team: { type: "string", enum: ["a", "b"], default: "b" },
    });
    expect(world.answer(initiator, { type: "values", values: { team: "c" } }).ok).toBe(false);
    world.answer(initiator, { type: "values", values: {} });
    expect(world.state.tasks.get("pick")!.output).toEqual({ team: "b" });
  });

  test.each<[object, unknown, string]>([
    [{}, [], "no choices"],
    [{}, "a", "not a list"],
    [{}, ["a", 5], "does not allow 5"],
    [{}, Array.from({ length: 2001 }, (_, index) => `t${index}`), "over the limit of 2000"],
    [{ default: "c" }, ["a"], 'does not allow "c"'],
  ])("fail the task if nobody could use them (%#)", (field, teams, message) => {
    expect(asked(field, teams).state.tasks.get("pick")!.failure!.message).toContain(message);
  });
});

test("an approval asks for all of a list's people at once, and nobody is asked until they are in", () => {
  const emails = ["a@example.com", "b@example.com"];
  const tasks = { add: call("apply", { target: "${{ person(item).id }}" }) };
  const world = new World({
    tasks: { review: review(), all: { needs: ["review"], each: { in: emails, tasks } } },
  });
  expect([wanted(world), waitingFor(world.state)]).toEqual([
    emails,
    expect.stringContaining("Waiting for Slack"),
  ]);
  tellWho(world, emails[0]!, "U0A");
  world.crash();
  expect([world.open, wanted(world)]).toEqual([[], [emails[1]]]);
  tellWho(world, emails[1]!, "U0B");
  expect((world.open[0] as Approval).permits.map(({ args }) => args.target)).toEqual(["U0A", "U0B"]);
});

test("a call's own approval goes to the person who was looked up, whose first answer holds", () => {
  const approval = { approvers: { users: [manager] } };
  const world = new World({
    tasks: { go: { call: { tool: "ops.apply", with: { target: "a" }, approval } } },
  });
  tellWho(world, "boss@example.com");
  tellWho(world, "boss@example.com", "U0OTHER");
  expect([world.state.calls.size, world.open.map(({ who }) => who.users)]).toEqual([1, [[approver.id]]]);
  expect(world.refolded().lookups.get("person/boss@example.com")).toMatchObject({
    value: { id: approver.id },
  });
});

test("a person who does not exist fails the task", () => {
  const world = new World({ tasks: { go: call("apply", { target: manager }) } });
  const name = "boss@example.com";
  world.send({ type: "looked_up", lookup: { kind: "person", name }, found: nobody(name) });
  expect([world.sent, world.state.tasks.get("go")!.failure!.message]).toEqual([
    [],
    expect.stringContaining(name),
  ]);
});

test("an inner workflow's input takes an email", () => {
  const inner = {
    inputs: { who: { type: "string", format: "user" } },
    tasks: { go: call("apply", { target: "${{ inputs.who }}" }) },
  };
  const part = { needs: ["review"], workflow: { name: "inner", inputs: { who: "Boss@example.com" } } };
  const world = new World({ tasks: { review: review(), part } }, { others: { inner } });
  tellWho(world, "boss@example.com", "U0BOSS");
  expect((world.open[0] as Approval).permits[0]!.args).toEqual({ target: "U0BOSS" });
  world.answer(approver, "approve");
  expect(world.sent[0]!.args).toEqual({ target: "U0BOSS" });
});

test("agents that wait for a lookup open no more sessions than they need", () => {
  const world = new World({ tasks: { one: agent(), two: agent({ prompt: `Help ${manager}.` }) } });
  tellWho(world, "boss@example.com");
  expect([world.state.sessions.size, world.heard(world.stepping[1])]).toEqual([
    2,
    expect.stringContaining(approver.id),
  ]);
});

test("outputs wait for the run's link", () => {
  const world = new World({ tasks: { hello: { say: "Hello" } }, outputs: { link: "${{ run.url }}" } });
  expect(world.status).toBe("queued");
  tell(world, "url", "", "https://example.com/thread");
  expect(world.state.outputs).toEqual({ link: "https://example.com/thread" });
});

test("verify waits for its lookups", () => {
  const verify = { tool: "ops.lookup", with: { target: manager }, happened: "output.isThere" };
  const world = new World({ tasks: { go: { call: { tool: "ops.apply", with: { target: "a" }, verify } } } });
  world.crash();
  tellWho(world, "boss@example.com");
  expect([world.open, world.sent[1]!.args]).toEqual([[], { target: approver.id }]);
});

describe("a form's uploads", () => {
  const file = { type: "string", format: "file" };
  const form = { fields: { up: file, down: file, who: { type: "string", format: "user", optional: true } } };
  const attachments = [1, 2].map((size) => ({ name: "a.sql", size, source: {} }));
  const values = { up: "a.sql", down: "a.sql" };
  const blob = { id: "b", size: 1, mimeType: "text/plain" };

  test("keep apart though they have one name, and the task ends once they are stored", () => {
    const world = new World({ tasks: { ask: { form } } });
    expect(world.answer(initiator, { type: "values", values })).toMatchObject({
      fields: { up: expect.stringContaining("Upload one") },
    });
    world.answer(initiator, { type: "values", values, attachments });
    world.send({ type: "fetched", name: "a.sql", blob });
    expect(world.tasks.ask).toBe("in_progress");
    world.send({ type: "fetched", name: "a (2).sql", blob });
    expect(world.state.tasks.get("ask")!.output).toEqual({ up: "a.sql", down: "a (2).sql" });
  });

  test("fail the task if one is lost", () => {
    const world = new World({ tasks: { ask: { form } } });
    world.answer(initiator, { type: "values", values, attachments });
    world.send({ type: "fetched", name: "a.sql", blob });
    world.send({ type: "fetched", name: "a (2).sql", error: "Gone." });
    expect(world.state.tasks.get("ask")!.failure!.message).toBe('"a (2).sql" could not be stored.');
  });

  test("are not taken until an email in the same answer has been looked up", () => {
    const world = new World({ tasks: { ask: { form } } });
    const answer = { type: "values", values: { ...values, who: "a@example.com" }, attachments } as const;
    expect(() => world.answer(initiator, answer)).toThrow(LookupsNeeded);
    expect(world.state.files.size).toBe(0);
  });
});
