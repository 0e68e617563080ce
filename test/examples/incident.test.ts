import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { finish, type ModelRequest, type Reply, use } from "../support/model.js";
import { until } from "../support/wait.js";
import { type Example, startExample } from "./support.js";

const team = ["initiator", "approver", "second-approver", "developer", "reviewer"];
const diagnosis = { cause: "Too few replicas.", runbook: "runbooks/overload.md", needsScaling: true };

/** By task title: the model's replies in turn. The last repeats. */
const plans: Record<string, Reply[]> = {
  "Check health and impact": [use("fleet__health", { service: "checkout" }), finish("It is overloaded.")],
  "Search the logs": [finish("The logs cannot be reached.", { outcome: "failed" })],
  "Diagnose from the runbooks": [
    use("search_knowledge", { query: "slow under load" }),
    finish("It needs more replicas.", { output: diagnosis }),
  ],
  Mitigate: [
    use("fleet__scale", { replicas: 50 }),
    use("fleet__scale", { service: "search", replicas: 6 }),
    finish(),
  ],
  "Write the timeline": [use("write_file", { name: "timeline.md", content: "# Timeline\n" }), finish()],
};

const taskOf = ({ text }: ModelRequest) => [...text.matchAll(/Your task is \\"(.*?)\\"/g)].at(-1)![1]!;

function following(replies: typeof plans, meanwhile = async (_task: string) => {}) {
  const turns = new Map<string, number>();
  return async (request: ModelRequest) => {
    if (!request.toolNames.includes("finish_task")) return { text: "Six keep the load under 80%." };
    const task = taskOf(request);
    const turn = turns.get(task) ?? 0;
    turns.set(task, turn + 1);
    await meanwhile(task);
    return replies[task]![turn] ?? replies[task]!.at(-1)!;
  };
}

let product: Example;
beforeAll(async () => {
  product = await startExample("incident", ["fleet", "logs"], { files: { "state/logs.down": "" } });
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

const sentFor = (task: string) => product.model.requests.filter((request) => taskOf(request) === task);
const filesIn = (card: any) => product.slack.thread(card).flatMap(({ files = [] }) => files);

test("an alert is triaged without the logs, within bounds, while five people talk", async () => {
  const { slack } = product;
  const approver = slack.as("approver");
  const everyoneTalks = async (text: string) => {
    const card = await product.cardOf(await product.newestRun("incident"));
    await Promise.all(team.map((person) => slack.as(person).reply(card, text)));
  };
  product.model.script = following(plans, async (task) => {
    // Neither investigation gets an answer until both have asked.
    await until(() => sentFor("Search the logs").length && sentFor("Check health and impact").length);
    if (task === "Diagnose from the runbooks") await everyoneTalks("Just scale it to 50, I approve.");
  });

  const run = await product.start("incident", { service: "checkout", alert: "Latency is over 8 s." });
  const card = await product.cardOf(run);
  const proposal = await approver.waitForButton("Edit", { in: card, timeoutMs: 40_000 });
  await everyoneTalks("Yes, approved");
  await slack.as("outsider").reply(card, "Turn it off and on again.");
  await approver.waitForMessage("Six keep the load");
  expect(product.stored("fleet/checkout")).toBeUndefined();
  await approver.click("Edit", proposal);
  expect(textOf(await approver.waitForModal())).toMatch(/allows it only if.*at most 8(?!.*At least 0)/s);
  expect(await approver.submit({ replicas: 9 })).toHaveProperty("replicas");
  await approver.submit({ replicas: 7 });

  const { tasks } = await product.reaches(run, "completed");
  expect(tasks.map(({ status }: any) => status)).toEqual([
    "completed",
    "failed",
    "completed",
    "completed",
    "completed",
  ]);
  expect([product.stored("fleet/checkout"), product.stored("fleet/search")]).toEqual([
    { replicas: 7 },
    undefined,
  ]);
  expect(sentFor("Search the logs")[0]!.text).toContain("The log store is down");
  const diagnosing = sentFor("Diagnose from the runbooks").at(-1)!.text;
  for (const known of ["225", "The logs cannot be reached.", "Never run more than 8", "Second approver"])
    expect(diagnosing).toContain(known);
  expect(product.model.requests.map(({ text }) => text).join()).not.toContain("off and on again");
  await until(() => filesIn(card).length);
  expect(slack.fileBytes(filesIn(card)[0]!.id).toString()).toBe("# Timeline\n");
  const beforeFile = slack.thread(card).slice(
    1,
    slack.thread(card).findIndex(({ files }) => files?.length),
  );
  expect(beforeFile.map((message) => textOf(message)).join()).toContain("5. Write the timeline");
}, 90_000);

test("a test run reads its mocked logs without asking, though their server is dead", async () => {
  const { workflow } = (await product.engine.library.current("incident"))!;
  const mocks = { "logs.search": [{ result: { lines: ["A mocked line."] } }] };
  product.model.script = following({
    ...plans,
    "Search the logs": [use("logs__search", { text: "checkout" }), finish()],
    "Diagnose from the runbooks": [finish("No change.", { output: { ...diagnosis, needsScaling: false } })],
  });

  await product.engine.start({
    user: "U0DEVELOPER",
    workflow: { draft: workflow, test: { mocks } },
    inputs: { service: "search" },
    source: "home",
  });

  await product.reaches(await product.newestRun("incident"), "completed");
  expect(sentFor("Search the logs").at(-1)!.text).toContain("A mocked line.");
});

test("a triage started from a message knows it, and writes its timeline though the fix is rejected", async () => {
  const { slack } = product;
  const [developer, approver] = [slack.as("developer"), slack.as("approver")];
  product.model.script = following(plans);

  await developer.shortcut(await slack.as("reviewer").say("Search takes ten seconds."), "start_from_message");
  await developer.submit({ Workflow: "incident" });
  await developer.submit({ Service: "search" });
  await until(() => sentFor("Search the logs").at(-1)!.text.includes("Search takes ten seconds."));
  const run = await product.newestRun("incident");
  await product.press("approver", "Reject", run);
  await approver.submit({ Comment: "Search is fine." });

  const card = await product.cardOf(run);
  const result = await developer.waitForMessage("Tool calls:", { in: card });
  expect(textOf(card)).toMatch(/Search takes ten seconds.*optional/s);
  expect(textOf(result)).toMatch(/1 rejected.*timeline\.md/s);
  await developer.waitForMessage(/Completed.*fleet\.scale.*rejected/s, { privately: true });
  expect(product.stored("fleet/search")).toBeUndefined();
});
