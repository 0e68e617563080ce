import { chunk } from "es-toolkit/array";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { finish, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, beginByHand, call, gated, review } from "./support.js";

const agent = (prompt: string, more = {}) => ({ agent: { prompt, ...more } });
const lines = Array.from(
  { length: 400 },
  (_, at) => `Line${1000 + at} of a report, with words to fill it.\n`,
);
const chain = Array.from({ length: 2000 }, (_, at) => [
  `step${at}`,
  { needs: [at ? `step${at - 1}` : "review"], say: "Step" },
]);

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      gated: gated(),
      quorum: gated({ approvers: { groups: ["sre"] }, quorum: 2, remind: "1s" }),
      huge: {
        tasks: {
          review: review({ approvers: { users: [people.second] } }),
          change: call("apply", { target: `${"x".repeat(20_000)}END` }, { needs: ["review"] }),
        },
      },
      long: { tasks: { review: review(), ...Object.fromEntries(chain) } },
      planned: { tasks: { plan: agent("PLAN"), review: { ...review(), needs: ["plan"] } } },
      report: { tasks: { work: agent("REPORT") } },
      claims: { tasks: { work: agent("CLAIMS", { tools: ["ops.lookup", "ops.apply"] }) } },
      branches: { tasks: { left: agent("ASK"), right: agent("ASK") } },
      files: { tasks: { work: agent("FILES") } },
      cleanup: {
        tasks: { work: { say: "Hello" } },
        finally: { tidy: call("broken", { target: "db" }, { retries: 0 }) },
      },
    },
    model: ({ text, messages }) => {
      const turn = messages.filter(({ role }) => role === "assistant").length;
      if (text.includes("REPORT"))
        return {
          text: ["Tell <!chan", "nel>:\n```\n", ...chunk(lines, 25).map((some) => some.join("")), "```"],
          pauseMs: 200,
          ...finish(),
        };
      if (text.includes("PLAN")) return finish("It is safe to go on.");
      if (text.includes("CLAIMS"))
        return (
          [use("ops__lookup", { target: "db" }), use("ops__apply", { target: "db" })][turn] ??
          finish("I applied it.")
        );
      if (text.includes("FILES"))
        return (
          [
            use("ask", { question: "Send the data" }),
            use("write_file", { name: "out.csv", content: "city\nZürich\n" }),
          ][turn] ?? finish()
        );
      return use("ask", { question: "Shall I go on?" });
    },
  });
});
afterAll(async () => {
  const { violations, pings, unfurls } = product.slack;
  await product.stop();
  expect({ violations, pings, unfurls }).toEqual({ violations: [], pings: [], unfurls: [] });
});

describe.concurrent("a run's thread", () => {
  test("spends one post on a summary and the card after it, even in a quiet channel", async () => {
    const { run, shows, caughtUp } = await begin(product, "planned");
    const card = await shows("Approval needed");
    expect(textOf(card.blocks)).toMatch(/It is safe to go on[^]*2\. review[^]*Approval needed/);

    await product.slack.as("approver").click("Approve", card);
    await product.reaches(run, "completed");
    await caughtUp();
    expect(textOf(card.blocks)).toMatch(/It is safe to go on[^]*Approved/);
  });

  test("goes from card to result within ten writes, and every copy of the approval closes", async () => {
    const { slack } = product;
    const { run, root, shows, directTo, caughtUp, messages } = await begin(product, "gated");
    const card = await shows("Approval needed");
    await caughtUp();
    expect(textOf(card)).toMatch(/1\. review[^]*ops\.apply[^]*write[^]*target: orders-db/);
    expect(JSON.stringify(root.blocks)).toContain(`/p${card.ts.replace(".", "")}?thread_ts=${root.ts}`);
    const [copy] = directTo("approver");
    await slack.as("approver").click("Approve", copy);
    await product.reaches(run, "completed");
    await caughtUp();

    for (const closed of [card, copy]) {
      expect(labelsOf(closed)).toEqual([]);
      expect(JSON.stringify(closed.blocks)).toContain(`*Approved* by <@${people.approver}>`);
    }
    expect(labelsOf(root)).toEqual(["Details"]);
    expect(textOf(messages().at(-1))).toMatch(/Completed[^]*1 made[^]*ops\.apply/);
    expect(directTo("initiator").map(({ text }) => text)).toEqual(["gated: Completed"]);
    const tokens = [...messages(), copy, ...directTo("initiator")].map(({ metadata }) =>
      JSON.stringify(metadata),
    );
    expect(
      slack.calls.filter(({ args }) => tokens.includes(JSON.stringify(args.metadata))).length,
    ).toBeLessThanOrEqual(10);
  });

  test("counts votes, and reminds only those who have yet to vote", async () => {
    const { run, shows, directTo } = await begin(product, "quorum");
    await product.slack.as("approver").click("Approve", await shows("0 of 2 approvals"));
    await shows("1 of 2 approvals");
    const reminders = (person: string) =>
      directTo(person).filter(({ text }) => text.includes("Reminder")).length;
    const before = reminders("second-approver");
    await until(() => reminders("second-approver") >= before + 2);
    expect(reminders("approver")).toBeLessThan(reminders("second-approver"));
    await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
    await shows("No longer needed");
  });

  test("says when arguments do not fit, and Show all has them", async () => {
    const card = await (await begin(product, "huge")).shows("Not everything fits");
    // Another case's click as the same person would close the dialog.
    const approver = product.slack.as("second-approver");
    await approver.click("Show all", card);
    expect(
      textOf(await approver.waitForModal("END"))
        .match(/x{100,}/g)
        ?.join("").length,
    ).toBeGreaterThanOrEqual(19_900);
  });

  test("fits 2,000 tasks on its card", async () => {
    const { root } = await begin(product, "long");
    expect(textOf(root)).toMatch(/1\. .*review.*now[^]*1,96\d more tasks: 196\d pending/);
  });

  test("streams a long reply, and ends with each line once, in order and fenced", async () => {
    const { run, channel, messages, caughtUp } = await beginByHand(product, "report");
    await product.reaches(run, "completed");
    await caughtUp();
    expect(
      product.slack.calls.some(
        ({ method, args }) => method === "chat.startStream" && args.channel === channel,
      ),
    ).toBe(true);
    const parts = messages()
      .flatMap(({ blocks }) => blocks ?? [])
      .map((block) => textOf([block]))
      .filter((text) => text.includes("Line"));
    expect(parts.join().match(/Line\d+/g)).toEqual(lines.map((line) => line.slice(0, 8)));
    for (const part of parts) expect(part.match(/```/g)).toHaveLength(2);
    expect(messages().filter(({ stream }) => stream)).toEqual([]);
  });

  test("reports calls from the log, whatever the model claims", async () => {
    const { run, shows } = await begin(product, "claims");
    const card = await shows("Confirmation needed");
    const [request] = (await product.engine.read(run))!.openRequests;
    await product.engine.act(run, people.initiator, {
      type: "answer",
      request: request.id,
      answer: { type: "reject", comment: "Not today" },
    });
    expect(textOf(await shows("Tool calls:"))).toMatch(/1 made, 1 rejected[^]*ops\.apply.*rejected/);
    await until(() => /Rejected[^]*Not today/.test(textOf(card)));
  });

  test("gives a branch a thread of its own, linked from the card", async () => {
    const { root, messages, caughtUp } = await begin(product, "branches");
    const questions = () => messages().filter((message) => textOf(message).includes("Shall I go on?"));
    await until(() => questions().length === 2);
    await caughtUp();
    const branch = messages().find(({ thread_ts, ts }) => (thread_ts ?? ts) === ts && ts !== root.ts)!;
    expect(new Set(questions().map(({ thread_ts }) => thread_ts))).toEqual(new Set([root.ts, branch.ts]));
    expect(JSON.stringify(root.blocks)).toMatch(
      new RegExp(`/p${branch.ts.replace(".", "")}\\|[^>]+>: Waiting for input`),
    );
  });

  test("takes an attachment, shares the agent's file, and removes both when the run is deleted", async () => {
    const { slack } = product;
    const { run, shows, messages, directTo, caughtUp } = await begin(product, "files");
    const content = Buffer.from([0, 255, 13, 10, 200]);
    await slack
      .as("initiator")
      .reply(await shows("Send the data"), "", { files: [{ name: "in.bin", content }] });
    await product.reaches(run, "completed");
    await caughtUp();
    expect((await product.engine.read(run))?.files.get("in.bin")).toMatchObject({
      status: "stored",
      blob: { size: 5 },
    });
    const shared = await until(() => messages().find(({ files }) => files));
    expect(slack.fileBytes(shared.files![0].id).toString()).toBe("city\nZürich\n");

    await product.api(people.initiator, "DELETE", `/runs/${run}`);
    await caughtUp();
    expect([
      ...messages().filter(({ subtype }) => subtype !== "tombstone"),
      ...directTo("initiator"),
    ]).toEqual([]);
    expect(slack.calls.filter(({ method }) => method === "files.delete")).toHaveLength(1);
  });

  test("tells the admins of a clean-up that failed", async () => {
    const { directTo } = await begin(product, "cleanup");
    expect(textOf(await until(() => directTo("admin")[0]))).toMatch(/clean-up task failed[^]*tidy/);
  });
});
