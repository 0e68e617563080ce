import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { finish, replies, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const inputs = { service: { type: "string" } };
const apply = { call: { tool: "ops.apply", with: { target: "${{ inputs.service }}" } } };
const many = (amount: number) =>
  Object.fromEntries(
    Array.from({ length: amount }, (_, index) => [
      `t${index}`,
      { title: `<!here> & \\N ${"😀".repeat(30)}`, if: "false", say: "Hi" },
    ]),
  );

let product: TestProduct;
let inspected: string;
const as = (name: string) => product.slack.as(name);

async function finished(workflow: string, given: object = { service: "api" }) {
  const run = await product.start(workflow, given);
  await product.reaches(run, "completed");
  return run;
}

async function details(name: string, run: string) {
  await as(name).command(`/runs ${run}`);
  await as(name).click("Details", await as(name).waitForMessage(run, { privately: true }));
  return as(name).waitForModal("Started by");
}

async function tab(label: string, expected: string | RegExp, name = "initiator") {
  await as(name).click(label, "modal");
  return textOf(await as(name).waitForModal(expected));
}

const successorOf = (run: string) =>
  until(async () =>
    (await product.api(people.admin, "GET", "/runs")).body.runs.find(
      (one: any) => one.conversation === run && one.id !== run,
    ),
  );

const uploads = () =>
  product.slack.calls
    .filter(({ method }) => method === "files.completeUploadExternal")
    .map(({ args }: any) => args);

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      inspect: {
        inputs,
        tasks: {
          look: { agent: { prompt: "Look.", tools: ["ops.lookup"] } },
          change: { needs: ["look"], ...apply },
        },
      },
      change: { inputs, initiators: { users: [people.initiator] }, tasks: { change: apply } },
      gated: { tasks: { review: { approval: { approvers: { users: [people.approver] } } } } },
      vast: {
        tasks: {
          review: {
            approval: {
              approvers: { users: [people.approver] },
              summary: `${"Words. ".repeat(1000)}at the very end`,
            },
          },
        },
      },
      outside: { tasks: { fix: { worker: { pool: "coding", prompt: "Fix it." } } } },
      wide: { tasks: many(50) },
      huge: {
        tasks: { ...many(400), big: { call: { tool: "ops.huge", with: { target: "x", amount: 30_000 } } } },
      },
    },
    config: { workerPools: { coding: { users: [people.developer] } } },
    model: replies(
      use("ops__lookup", { target: "db" }),
      use("ops__destroy", { target: "db" }),
      finish("The database is healthy."),
    ),
  });
  inspected = await finished("inspect");
});
afterAll(() => product.stop());
afterEach(() => {
  expect(product.slack.violations).toEqual([]);
});

test("each tab of Details tells its part of the run", async () => {
  expect(textOf(await details("initiator", inspected))).toContain("The database is healthy.");
  expect(await tab("Tasks", "needs task 1")).toContain("ops.apply");
  expect(await tab("Activity", "Step 1")).toMatch(
    /ops\.lookup[^]*Succeeded[^]*destroy[^]*Denied[^]*ops\.apply/,
  );
  expect(await tab("Tool invocations", "Digest")).toMatch(/Allowed[^]*Certificate[^]*Denied/);
  expect(await tab("Usage", "Settled")).toMatch(/30 output tokens[^]*3 steps/);
  expect(await tab("Capabilities", "Offered")).toMatch(/ops(__|\.)lookup/);
  expect(await tab("Technical", "Output-limit stops")).toContain(inspected);
});

test("someone who can see the thread but is no participant gets no details, also from another's dialog", async () => {
  const dialog = structuredClone(await details("initiator", inspected));

  await as("outsider").click("Details", await as("outsider").waitForButton("Follow up"));
  await as("outsider").waitForMessage("participant", { privately: true });
  await as("outsider").click("Transcript", dialog);
  await as("outsider").click("Delete", dialog);

  expect(uploads()).toEqual([]);
  expect(await product.engine.read(inspected)).toBeDefined();
});

test("the graph is a picture shared in no channel, drawn once, and the transcript comes by direct message", async () => {
  await details("initiator", inspected);
  await tab("Graph", "solid arrow");
  await tab("Tasks", "needs task 1");
  await tab("Graph", "solid arrow");
  await tab("Transcript", "in your direct messages");

  const [picture, transcript, ...others] = uploads();
  expect(others).toEqual([]);
  expect(picture.channel_id).toBeUndefined();
  expect(product.slack.fileBytes(picture.files[0].id).subarray(1, 4).toString()).toBe("PNG");
  expect(product.slack.channel(transcript.channel_id)).toMatchObject({ is_im: true });
  expect(product.slack.fileBytes(transcript.files[0].id).toString()).toMatch(
    /ops\.apply for change: succeeded[^]*Agent uses:\n {4}ops__lookup/,
  );
});

test("a transcript holds what a card shortened, and its message goes with the run", async () => {
  const run = await product.start("vast");
  await product.reaches(run, "awaiting_approval");
  await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
  await product.reaches(run, "canceled");
  await as("initiator").waitForMessage("The transcript, in Details, has all of it");
  await details("initiator", run);
  await tab("Transcript", "in your direct messages");
  const { id } = uploads().at(-1)!.files[0];
  expect(product.slack.fileBytes(id).toString()).toContain("at the very end");

  const sharing = await until(() => product.slack.messages().find(({ files }) => files?.[0]?.id === id));
  await tab("Delete", "The run is deleted");
  await until(() => !product.slack.messages().includes(sharing));
});

test("Details fits Slack at any size, with odd titles", async () => {
  await details("initiator", await finished("wide", {}));
  product.slack.faults.next("files.getUploadURLExternal", { error: "file_uploads_disabled" });
  await tab("Graph", "File uploads are off");
  product.slack.timing.processFileMs = 5500;
  await tab("Graph", "Slack is still processing it");
  product.slack.timing.processFileMs = 0;
  await tab("Graph", "solid arrow");
  await tab("Send it to me full size", "The picture is in your direct messages");
  await details("initiator", await finished("huge", {}));
  await tab("Graph", "Page 1 of 4");
  await tab("Next", "Page 2 of 4");
  const [first, second] = uploads()
    .slice(-2)
    .map(({ files }) => product.slack.fileBytes(files[0].id));
  expect(first.equals(second)).toBe(false);
  await tab("Tasks", "Page 1 of 5");

  expect(await tab("Next", "Page 2 of 5")).toContain("100.");
  expect(JSON.stringify(as("initiator").modal())).not.toContain("<!here>");
});

test("Output names who approved, and Details offers each person only what they may do", async () => {
  const run = await product.start("gated");
  await as("approver").click("Approve");
  await product.reaches(run, "completed");

  const dialog = await details("approver", run);

  expect(textOf(dialog)).toContain(`Approved by <@${people.approver}>`);
  expect(labelsOf(dialog)).not.toContain("Delete");
  expect(labelsOf(await details("admin", run))).toContain("Delete");
});

test("Technical shows what a worker reports, and how it differs from the last one", async () => {
  const { engine } = product;
  const run = await product.start("outside");
  const claim = async (id: string, capabilities: string[]) => {
    const request = await until(async () => [...(await engine.read(run))!.openRequests][0]?.id);
    const report = {
      type: "claim",
      claim: id,
      worker: id,
      capabilities,
      details: { folder: `/src/${id}` },
    } as const;
    await engine.act(run, people.developer, { type: "work", request, report });
    return request;
  };
  const request = await claim("first", ["git", "docker"]);
  await engine.tell(run, { type: "worker_silent", request, claim: "first" });
  await engine.act(run, people.initiator, { type: "answer", request, answer: { type: "resume" } });
  await claim("second", ["git", "helm"]);

  await details("initiator", run);

  expect(await tab("Technical", "gained `helm` · lost `docker`")).toContain("folder: /src/second");
});

test("Try again does not say that a run made no writes when a worker had its task", async () => {
  const { engine } = product;
  const run = await product.start("outside");
  const request = await until(async () => [...(await engine.read(run))!.openRequests][0]?.id);
  const report = { type: "claim" as const, claim: "only", worker: "only", capabilities: [] };
  await engine.act(run, people.developer, { type: "work", request, report });
  await engine.act(run, people.initiator, { type: "cancel" });
  await product.reaches(run, "canceled");

  await details("initiator", run);

  expect(await tab("Try again", "A worker took")).not.toContain("no writes");
});

test("Try again shows the old run's writes before it starts a linked run with the same inputs", async () => {
  const run = await finished("change", { service: "billing" });
  expect(labelsOf(await details("admin", run))).not.toContain("Try again");
  await details("initiator", run);

  expect(await tab("Try again", "The earlier run sent 1 write")).toMatch(/ops\.apply.*billing/);
  expect(product.mcp.calls("apply").filter(({ target }: any) => target === "billing")).toHaveLength(1);
  await as("initiator").submit();

  const again = await product.reaches((await successorOf(run)).id, "completed");
  expect(again).toMatchObject({ inputs: { service: "billing" }, source: "follow_up" });
  expect(textOf(await details("initiator", run))).toContain(again.id);
});

test("a follow-up knows the old run, and is as private as that was", async () => {
  const started = await product.engine.start({
    user: people.initiator,
    workflow: "inspect",
    inputs: { service: "api" },
    source: "api",
    isPrivate: true,
  });
  const run = started.ok ? started.run : "";
  await product.reaches(run, "completed");
  await details("initiator", run);

  await as("initiator").click("Follow up", "modal");
  await as("initiator").submit({ Message: "Check the replicas too." });

  const { id } = await product.reaches((await successorOf(run)).id, "completed");
  expect(product.model.requests.at(-1)!.text).toMatch(/The database is healthy.*Check the replicas too/);
  expect(await product.engine.read(id)).toMatchObject({ audience: "participants" });
});

test("a linked run admits none of today's participants whom the old run did not", async () => {
  const { workflow } = (await product.engine.library.current("change"))!;
  const start = async (users: string[], more = {}) => {
    const started = await product.engine.start({
      user: people.initiator,
      workflow: { workflow: { ...workflow, participants: { users, groups: [] } }, version: 1 },
      inputs: { service: "ledger" },
      source: "api",
      ...more,
    });
    return started.ok ? started.run : "";
  };
  const run = await start([people.approver]);

  const link = { kind: "follow_up", run, conversation: run };
  const next = await start([people.approver, people.outsider], { link });

  const reads = async (user: string) => (await product.api(user, "GET", `/runs/${next}`)).status;
  expect([await reads(people.approver), await reads(people.outsider)]).toEqual([200, 404]);
});

async function schedule(run: string, When: Date) {
  await details("initiator", run);
  await as("initiator").click("Follow up", "modal");
  return as("initiator").submit({ When });
}

test("a later follow-up survives a restart and starts once", async () => {
  const run = await finished("change");
  expect(await schedule(run, new Date(Date.now() - 3_600_000))).toMatchObject({
    When: expect.stringContaining("has passed"),
  });
  const dueAt = new Date(Math.ceil(Date.now() / 1000 + 3) * 1000);

  await schedule(run, dueAt);
  await product.restart();

  expect(Date.parse((await successorOf(run)).startedAt)).toBeGreaterThanOrEqual(dueAt.getTime());
});

test("a later follow-up can be called off, and its owner is told when deleting the run prevents it", async () => {
  const run = await finished("change");
  await schedule(run, new Date(Date.now() + 3_600_000));
  await details("initiator", run);
  expect(await tab("Call off", "is called off")).not.toContain("has a follow-up scheduled");

  await schedule(run, new Date(Date.now() + 3_600_000));
  let isLost = false;
  product.slack.faults.hook = ({ args }) =>
    !isLost && (isLost = String(args.text).includes("did not start")) ? "server_error" : undefined;
  await product.api(people.admin, "DELETE", `/runs/${run}`);
  await until(() => isLost);
  // In place of the half minute until the next try.
  await product.database.connection.collection("followUps").updateMany({}, { $set: { dueAt: 0 } });

  await as("initiator").waitForMessage(/did not start.*deleted/, { privately: true });
});

test("Archive hides a run, Unarchive brings it back, and Delete removes it with the files that Details made", async () => {
  const listed = async (query = "") =>
    (await product.api(people.admin, "GET", `/runs${query}`)).body.runs.map((run: any) => run.id);
  const files = uploads()
    .slice(0, 2)
    .map((upload) => upload.files[0].id);
  await details("initiator", inspected);

  await tab("Archive", "is archived");
  expect(await listed()).not.toContain(inspected);
  expect(await listed("?archived=true")).toEqual([inspected]);
  await tab("Unarchive", "back in the lists");
  expect(await listed()).toContain(inspected);
  await tab("Delete", "The run is deleted");

  expect((await product.api(people.admin, "GET", `/runs/${inspected}`)).status).toBe(404);
  await until(() =>
    files.every((file) =>
      product.slack.calls.some(({ method, args }) => method === "files.delete" && args.file === file),
    ),
  );
});
