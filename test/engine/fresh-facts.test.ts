import { expect, test, vi } from "vitest";
import type { Engine } from "../../engine/engine.js";
import type { Directory } from "../../engine/ports.js";
import type { Answer } from "../../engine/rules/commands.js";
import { type Actor, isAmong } from "../../engine/rules/people.js";
import type { Approval } from "../../engine/rules/state.js";
import { Log } from "../../engine/store/log.js";
import { admin, approver, call, initiator, outsider, review, second } from "../rules/world.js";
import { testDatabase } from "../support/database.js";
import { stopPoint } from "../support/stop-point.js";
import { until } from "../support/wait.js";
import { openEngine, start } from "./support.js";

/** Two processes and an open approval. Their directory's cache never learns that someone has left. */
async function openApproval(quorum: number) {
  const [database, applied, left] = [await testDatabase(), [] as string[], new Set<string>()];
  const everyone = [initiator, approver, second, outsider, admin];
  const afterLookUp = stopPoint();
  const directory: Partial<Directory> = {
    async actor(id, confirm) {
      const found = everyone.find((one) => one.id === id);
      const actor = found && confirm && left.has(id) ? { ...found, groups: [] } : found;
      await afterLookUp.pass();
      return actor;
    },
    async members(people) {
      await afterLookUp.pass();
      return everyone.filter((actor) => isAmong(actor, people));
    },
  };
  const one = await openEngine(database, { applied, directory });
  const other = await openEngine(database, { applied, directory });
  const change = call("apply", { target: "db" }, { needs: ["review"] });
  const run = await start(one, { tasks: { review: review({ quorum }), change } });
  const approval = async () => (await one.read(run))!.requests.get("q1") as Approval;
  await until(approval);
  const answer = (engine: Engine, by: Actor, given: Answer = { type: "approve" }) =>
    engine.act(run, by.id, { type: "answer", request: "q1", answer: given });
  const voters = async () => (await approval()).votes.map(({ by }) => by.id);
  return { database, one, other, run, applied, left, afterLookUp, approval, answer, voters };
}

test("a vote that this process has not seen lapses when its voter has left", async () => {
  const { one, other, applied, left, answer, voters } = await openApproval(2);
  await answer(other, approver);
  left.add(approver.id);
  expect(await answer(one, second)).toMatchObject({ ok: true, note: expect.stringContaining("1 more") });
  expect(await voters()).toEqual([second.id]);

  left.clear();
  await answer(one, approver);
  await until(() => applied.length);
  expect(applied).toEqual(["db"]);
});

test.each(["one", "other"] as const)(
  "a vote cast through the %s process while a click's facts are being read is confirmed too",
  async (through) => {
    const setting = await openApproval(2);
    const { one, left, afterLookUp, approval, answer, voters } = setting;
    const stopped = afterLookUp.arm();
    const click = answer(one, second);
    const resume = await stopped;
    await answer(setting[through], approver);
    left.add(approver.id);
    resume();
    await click;
    expect([await voters(), (await approval()).outcome]).toEqual([[second.id], undefined]);
  },
);

test("someone who has left cannot decide a request that this process has not seen open", async () => {
  const { one, other, run, left, answer } = await openApproval(1);
  const tasks = { first: review(), last: review({}, { needs: ["first"] }) };
  const twice = await start(one, { tasks });
  await other.act(twice, second.id, { type: "answer", request: "q1", answer: { type: "approve" } });
  left.add(approver.id);
  const click = { type: "answer", request: "q2", answer: { type: "approve" } } as const;
  expect(await one.act(twice, approver.id, click)).toMatchObject({ code: "forbidden" });
  // Facts that a caller brings along may be old too.
  expect(await one.act(run, approver, { ...click, request: "q1" })).toMatchObject({ code: "forbidden" });
  expect(await answer(one, second)).toEqual({ ok: true });
});

test("approvers who are counted during a reassignment are counted again", async () => {
  const { one, other, run, afterLookUp, approval, answer } = await openApproval(1);
  const stopped = afterLookUp.arm();
  const counting = one.countApprovers(run);
  const resume = await stopped;
  await answer(other, admin, { type: "reassign", to: [outsider.id] });
  resume();
  await counting;
  expect((await approval()).eligible).toEqual([outsider.id]);
});

test("approvers are counted for a request that another process opened", async () => {
  const { one, other } = await openApproval(1);
  const run = await start(one, { tasks: { first: review(), last: review({}, { needs: ["first"] }) } });
  await one.countApprovers(run);
  await other.act(run, second.id, { type: "answer", request: "q1", answer: { type: "approve" } });
  await one.countApprovers(run);
  expect((await other.read(run))!.requests.get("q2")).toMatchObject({ eligible: [approver.id, second.id] });
});

test("a vote on a run that is at hand reads nothing from the log", async () => {
  const { one, answer, voters } = await openApproval(2);
  await one.projected();
  const read = vi.spyOn(Log.prototype, "read");
  await answer(one, approver);
  expect(read).not.toHaveBeenCalled();
  read.mockRestore();
  expect(await voters()).toEqual([approver.id]);
});

test("a reassignment does not keep the vote of someone who has left", async () => {
  const { database, one, other, left, approval, answer, voters } = await openApproval(2);
  await answer(other, approver);
  left.add(approver.id);
  expect(await answer(one, admin, { type: "reassign", to: [second.id] })).toMatchObject({
    message: expect.stringContaining("Choose 1 more"),
  });
  await answer(one, admin, { type: "reassign", to: [second.id, outsider.id] });
  await answer(one, second);

  expect([await voters(), (await approval()).outcome]).toEqual([[second.id], undefined]);
  expect(await answer(one, approver)).toMatchObject({ code: "forbidden" });
  await one.projected();
  expect(await database.audit.find({ decision: "lapsed" }).lean()).toMatchObject([{ by: approver.id }]);
});
