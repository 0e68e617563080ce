import { afterAll, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;

const gated = {
  review: { approval: { approvers: { groups: ["sre"] } } },
  change: { needs: ["review"], call: { tool: "ops.apply", with: { target: "db" } } },
};
const api = (method: string, path: string, user = people.admin) => product.api(user, method, path);
const setAside = async () =>
  (await product.engine.queries.metrics(Date.now())).setAside.map(({ _id }) => _id);

/** Damages each run's first commit while no server is running, and gives the way to restore them. */
async function damage(runs: string[], change = (events: string) => events.slice(0, -20)) {
  await product.servers.at(-1)!.stop();
  const { commits } = product.database;
  const firsts = await Promise.all(
    runs.map((run) => commits.findOne({ _id: { $regex: `^${run}/` } }).lean()),
  );
  for (const first of firsts) await commits.updateOne({ _id: first!._id }, { events: change(first!.events) });
  await product.serve();
  return () =>
    Promise.all(firsts.map((first) => commits.updateOne({ _id: first!._id }, { events: first!.events })));
}

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      timer: { tasks: { rest: { wait: { for: "3s" } } } },
      gated: { tasks: gated },
      queueing: { lock: { key: "db", whenHeld: "queue" }, tasks: gated },
      refusing: { lock: "db", tasks: gated },
    },
  });
});
afterAll(() => product.stop());

test("a damaged run is named and can be deleted, and the others go on", async () => {
  const [timer, sound] = [await product.start("timer"), await product.start("timer")];
  const [waiting, other] = [await product.start("gated"), await product.start("gated")];
  await damage([timer, waiting, other]);

  await product.reaches(sound, "completed");
  await product.slack.as("approver").openHome();
  await until(async () => expect((await setAside()).sort()).toEqual([timer, waiting, other].sort()));
  expect(product.log()).toContain(`Run ${timer} is set aside`);
  const metrics = await fetch(`${product.url}/metrics`, {
    headers: { authorization: `Bearer ${tokenOf(people.admin)}` },
  });
  expect(await metrics.text()).toContain(`threadrun_run_set_aside{run="${timer}"} 1`);
  expect((await product.engine.queries.metrics(Date.now())).timerLateness).toBe(0);
  expect((await api("GET", "/runs")).body.runs).toHaveLength(4);

  const refusal = { status: 409, body: { detail: expect.stringContaining("set aside") } };
  expect(await api("GET", `/runs/${timer}`)).toMatchObject(refusal);
  expect(await api("DELETE", `/runs/${timer}`, people.initiator)).toMatchObject(refusal);
  expect((await api("DELETE", `/runs/${timer}`, people.outsider)).status).toBe(404);
  expect((await api("DELETE", `/runs/${timer}`)).status).toBe(204);
  expect(await product.cli("runs", "delete", waiting)).toMatchObject({ code: 0 });

  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  await until(() => expect(textOf(admin.home())).toContain(other));
  await admin.click("Delete", "home");
  await until(async () => expect(await setAside()).toEqual([]));
  expect((await api("GET", "/runs")).body.runs).toMatchObject([{ id: sound }]);
  expect(await product.database.audit.countDocuments({ decision: "deleted" })).toBe(3);
});

test("a damaged holder keeps its lock until it is deleted, and a restored run has its place again", async () => {
  const runs = [
    await product.start("queueing"),
    await product.start("queueing"),
    await product.start("queueing"),
  ];
  const [holder = "", second = "", third = ""] = runs;
  // Still JSON, but no run begins so.
  const restore = await damage([holder, second], () => '[{"type":"task_started","task":"review"}]');
  await until(async () =>
    expect((await api("GET", `/runs/${third}`)).body.waitingFor).toMatch(
      /1 run is ahead: a run that is set aside/,
    ),
  );
  const refused = await product.api(people.initiator, "POST", "/runs", {
    workflow: "refusing",
    channel: CHANNEL,
  });
  expect(refused).toMatchObject({ status: 409, body: { detail: expect.stringContaining(holder) } });

  await restore();
  await damage([holder]);
  await until(async () => expect(await setAside()).toEqual([holder]));
  expect((await api("DELETE", `/runs/${holder}`)).status).toBe(204);
  await product.reaches(second, "awaiting_approval");
  await product.reaches(third, "queued");
});

test("a run that lacks a commit, or all of them, is set aside rather than repeated, and can be deleted", async () => {
  const [holed, sound] = [await product.start("gated"), await product.start("gated")];
  const emptied = await product.start("gated");
  await product.engine.act(holed, people.approver, {
    type: "answer",
    request: "q1",
    answer: { type: "approve" },
  });
  await product.reaches(holed, "completed");
  await product.reaches(sound, "awaiting_approval");
  await product.servers.at(-1)!.stop();
  const { commits, runs } = product.database;
  const sending = { _id: { $regex: `^${holed}/` }, events: { $regex: "call_started" } };
  expect((await commits.deleteOne(sending)).deletedCount).toBe(1);
  await commits.deleteMany({ _id: { $regex: `^${emptied}/` } });
  await runs.updateMany({ _id: { $in: [holed, emptied, sound] } }, { processes: ["lost"] });
  await product.serve();

  await until(async () => expect((await setAside()).sort()).toEqual([holed, emptied].sort()));
  expect((await api("DELETE", `/runs/${emptied}`)).status).toBe(204);
  expect((await api("GET", `/runs/${holed}`)).status).toBe(409);
  expect((await api("GET", `/runs/${sound}`)).body.status).toBe("awaiting_approval");
  expect((await api("DELETE", `/runs/${holed}`)).status).toBe(204);
  expect((await api("GET", `/runs/${holed}`)).status).toBe(404);
  expect(await setAside()).toEqual([]);
});
