// What people see of lists, inner workflows, polling and evidence.
import { describe, expect, test } from "vitest";
import { decisionsOf } from "../../engine/queries/decisions.js";
import type { Approval } from "../../engine/rules/state.js";
import { decisionRows, invocationRow } from "../../engine/store/audit-rows.js";
import { textOf } from "../../playground/index.js";
import { retryView } from "../../views/details/again.js";
import { transcriptOf } from "../../views/details/transcript.js";
import { editDialog } from "../../views/requests/approval/edit.js";
import { endNotices } from "../../views/thread/direct.js";
import { requestCard } from "../../views/thread/request.js";
import { runCard } from "../../views/thread/run-card.js";
import { approver, call, review, World } from "../rules/world.js";
import {
  cardOf,
  each,
  endAll,
  links,
  names,
  over,
  result,
  resultOf,
  runCardOf,
  showAllOf,
  threadOf,
} from "./support.js";

const restart = call("apply", { target: "${{ item }}" });
const refused = { kind: "error", text: "503" } as const;
const gated = (tasks: object, more = {}) => ({
  review: review(),
  roll: { needs: ["review"], ...each(tasks, more) },
});
const digest = () => "digest";

describe("the approval of a list", () => {
  test("has a count and the first few calls, and Show all and the transcript have every one", () => {
    const world = over(
      names(200),
      gated({ restart: call("apply", { target: "${{ item }}", amount: 7 }) }, { parallel: 2 }),
    );
    const card = cardOf(world);
    expect(card).toContain("2. roll (2 at a time) › restart: *200 calls*");
    expect(card).toContain("# In every call:\namount: 7\n# And in each:\n- target: web-1\n- target: web-2\n");
    expect(card).toContain("- target: web-3\n# …and 197 more");
    expect(card).toContain("`target`: 200 different values");
    for (const whole of [showAllOf(world), transcriptOf(world.state)])
      expect(whole.match(/(?<=- target: )web-\d+/g)).toEqual(names(200));
  });

  test("shows a short one whole, with what may happen after an error", () => {
    const card = cardOf(over(names(3), gated({ restart: { ...restart, onFailure: "ask" } })));
    expect(card).toContain("- target: web-1\n- target: web-2\n- target: web-3");
    expect(card).toContain("may try it again after an error");
    expect(card).not.toContain("Show all");
  });

  test("brings out an odd value, and a tool that only one item calls", () => {
    const world = over(
      names(200),
      gated({
        restart: call("apply", { target: "${{ item }}", amount: "${{ index == 149 ? 900 : 1 }}" }),
        drop: call("revoke", { target: "${{ item }}" }, { if: "index == 180" }),
      }),
    );
    const card = cardOf(world);
    expect(card).toContain("`amount`: `1` ×199, `900` ×1");
    expect(card).toContain("# Number 150, unlike those above:\n- target: web-150\n  amount: 900");
    expect(card).toMatch(/drop \(web-181\): `ops.revoke`.*\ntarget: web-181/);
  });

  test("names the tools of the calls that it has no room for", () => {
    const reads = Object.fromEntries(
      names(10).map((_, at) => [`look${at}`, call("lookup", { target: "${{ item }}" })]),
    );
    const card = cardOf(over(names(200), gated({ ...reads, restart })));
    expect(card).toContain("*…and 200 more calls.*\n`ops.apply` ×200 🟠 write");
  });

  test("says so if the list is not known yet", () => {
    const roll = { needs: ["list"], each: { in: "${{ tasks.list.output.hosts }}", tasks: { restart } } };
    const list = call("lookup", { target: "all" }, { needs: ["review"] });
    const card = cardOf(new World({ tasks: { review: review(), list, roll } }));
    expect(card).toContain("for each item of a list that is not known yet");
    expect(card).toContain("# For each item of: ${{ tasks.list.output.hosts }}");
  });
});

describe("an inner workflow", () => {
  const inner = {
    inputs: { target: { type: "string" } },
    tasks: {
      change: call("apply", { target: "${{ inputs.target }}" }),
      tell: { needs: ["change"], say: "Done" },
    },
  };
  const part = { needs: ["review"], workflow: { name: "inner", inputs: { target: "db" } } };
  const begin = () =>
    new World({ tasks: { review: review({ editable: ["target"] }), part } }, { others: { inner } });

  test("has its call edited on the outer approval's card", () => {
    const world = begin();
    expect(cardOf(world)).toContain("2. part (runs `inner`) › change: `ops.apply`");
    world.answer(approver, editDialog(world.open[0] as Approval).answerOf({ target: "replica" }) as any);
    expect(world.sent.map(({ args }) => args)).toEqual([{ target: "replica" }]);
  });

  test("has one line on the run card, and heads its messages", () => {
    const world = begin();
    world.answer(approver, "approve");
    expect(runCardOf(world)).toContain("runs `inner`  ·  0 of 2 tasks done  ·  under way: change");
    world.endCall();
    expect(threadOf(world).map(({ heading }) => textOf(heading))).toContain("2. part › tell");
  });
});

describe("a list", () => {
  test("has one line on the run card, and is summed up at its end", () => {
    const world = over(names(50), { roll: each({ restart }, { parallel: 2 }) });
    for (let done = 0; done < 7; done++) world.endCall();
    expect(runCardOf(world)).toContain("7 of 50 items done  ·  under way: restart (web-8), restart (web-9)");
    expect(runCardOf(world).match(/restart/g)).toHaveLength(2);
    endAll(world);
    const summary = "`ops.apply` `target: web-1`  ·  *and 49 more like it*";
    expect(resultOf(world)).toContain(summary);
    expect(textOf(retryView(world.state, world.state))).toContain(summary);
    expect(textOf(endNotices(world.state, [], links)[0]!.blocks)).toContain("*1. roll*: 50 of 50 items done");
    expect(threadOf(world)).toHaveLength(1);
  });

  test("that fails names the item, once", () => {
    const world = over(names(50), { roll: each({ restart }) });
    world.endCall();
    world.endCall(refused);
    expect(runCardOf(world)).toContain(
      "1 of 50 items done, *1 failed*, 48 not started  ·  restart (web-2): ops.apply: 503",
    );
    expect(resultOf(world).match(/restart \(web-2\)/g)).toHaveLength(1);
  });
});

test("outputs are the result, in place of the last task's output", () => {
  const outputs = { answer: "${{ tasks.look.output.wanted }}" };
  const world = new World({ tasks: { look: call("lookup", { target: "a" }) }, outputs });
  world.endCall(result({ wanted: 42, noise: "raw" }));
  expect(resultOf(world)).toContain("answer: 42");
  expect(resultOf(world)).not.toContain("raw");
});

test("the run card says what a polling task waits for, and stays the same from try to try", () => {
  const world = new World({ tasks: { up: call("lookup", { target: "a" }, { until: "output.isUp" }) } });
  world.endCall(result({ isUp: false }));
  const waiting = runCard(world.state, links);
  expect(runCardOf(world)).toContain("Waiting* on up\nRead again until `isUp is true`");
  world.pass();
  expect([world.flying.length, runCard(world.state, links)]).toEqual([1, waiting]);
  world.endCall(result({ isUp: false }));
  expect(runCard(world.state, links)).toEqual(waiting);
});

test("a task that asks on failure offers Try again and Fail task", () => {
  const world = new World({ tasks: { enrol: call("apply", { target: "a" }, { onFailure: "ask" }) } });
  world.endCall(refused);
  expect(cardOf(world)).toMatch(/ops.apply: 503[^]*repeats this task alone[^]*Try again\s+Fail task/);
});

test("a lapsed approval says so, the new card shows what changed, and the record has both", () => {
  const world = new World({
    tasks: {
      plan: call("lookup", { target: "a" }),
      review: review({ recheck: ["plan"] }, { needs: ["plan"] }),
      change: call("apply", { target: "a" }, { needs: ["review"] }),
    },
  });
  world.endCall(result({ table: "orders", rows: 3 }));
  const first = world.open[0]!;
  expect(cardOf(world)).toContain("*1. plan* will be read again");
  world.answer(approver, "approve");
  // A final message may share a post, and is then never edited.
  expect(threadOf(world)[0]!.isFinal).toBe(false);
  world.endCall(result({ table: "orders", rows: 9000 }));

  expect(cardOf(world, first)).toContain("*Lapsed, so nothing was sent.*");
  expect(cardOf(world, first)).not.toMatch(/Allowed to run|✅/);
  expect(cardOf(world)).toContain(" table: orders\n-rows: 3\n+rows: 9000");
  expect(decisionsOf(world.state).map(({ decision }) => decision)).toEqual(["voted", "approved", "lapsed"]);
  const comment = "The result of plan had changed when it was read again.";
  expect(transcriptOf(world.state)).toContain(comment);
  expect(decisionRows(world.state, world.log.at(-1)!, digest)).toMatchObject([
    { request: first.id, decision: "lapsed", by: null, comment },
  ]);
});

describe("a write that had no answer", () => {
  function verified(now: string) {
    const verify = { tool: "ops.lookup", with: { target: "a" }, happened: 'output.now == "next"' };
    const world = new World({
      tasks: { change: { call: { tool: "ops.apply", with: { target: "a" }, verify } } },
    });
    world.endCall({ kind: "unknown", text: "timeout" });
    world.endCall(result({ now }));
    return world;
  }

  test("has what its read gave on the recovery card", () => {
    expect(cardOf(verified("earlier"))).toMatch(/`ops.lookup` `target: a` was read[^]*now: earlier/);
  });

  test("has no answer that looks like the one to give", () => {
    const world = verified("earlier");
    expect(JSON.stringify(requestCard(world.state, world.open[0]!, {}))).not.toContain("primary");
  });

  test("says everywhere that a read verified it", () => {
    const world = verified("next");
    const [write, read] = world.state.calls.values();
    for (const text of [runCardOf(world), resultOf(world)]) expect(text).toContain("verified by a read");
    expect(transcriptOf(world.state)).toContain(`The read ${read!.id} verified that it happened.`);
    expect(invocationRow(world.state, write!, digest)).toMatchObject({
      outcome: "succeeded",
      verifiedBy: read!.id,
    });
  });
});
