import { afterAll, afterEach, assert, beforeAll, expect, test } from "vitest";
import { labelsOf, type Person, textOf } from "../../playground/index.js";
import { cardOf } from "../slack/support.js";
import { finish, replies, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const restart = (tool: string) => `name: restart
audience: channel
inputs:
  service: { type: string, title: Service }
tasks:
  review:
    approval: { approvers: { groups: [sre] } }
  apply:
    needs: [review]
    call:
      tool: ${tool}
      with: { target: "\${{ inputs.service }}", amount: 1 }
`;

const roles = {
  admin: { users: [people.admin] },
  developer: { users: [people.developer, people.second] },
  reviewer: { users: [people.reviewer] },
};

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    config: { roles },
    workflows: { owned: { tasks: { hello: { say: "From the file." } } } },
  });
});
afterEach(() => assert.deepEqual(product.slack.violations, []));
afterAll(() => product.stop());

/** Presses a button of one workflow on App Home's Workflows tab. */
async function press(handle: string, label: string, workflow?: string) {
  const person = product.slack.as(handle);
  while (person.modal()) person.closeModal();
  await person.openHome();
  await person.click("Workflows", "home");
  await person.waitForHome(label);
  await person.click(label, "home", workflow ? { near: workflow } : undefined);
  return person;
}

async function startedBy(start: () => Promise<unknown>) {
  const newest = async () => (await product.api(people.admin, "GET", "/runs")).body.runs[0]?.id;
  const before = await newest();
  await start();
  return until(async () => (await newest()) !== before && newest());
}

async function approve(service: string) {
  const approver = product.slack.as("approver");
  await approver.click(
    "Approve",
    await approver.waitForMessage(new RegExp(`Approve[^]*${service}|${service}[^]*Approve`), {
      privately: true,
    }),
  );
}

async function publish(shown: RegExp, version: number) {
  const reviewer = await press("reviewer", "Publish", "restart");
  expect(textOf(await reviewer.waitForModal("Full text"))).toMatch(shown);
  await reviewer.submit({});
  await reviewer.waitForModal(`Published restart v${version}`);
}

test("a workflow goes from a description through draft, test, review, a real run, an edit and a restore", async () => {
  const { slack, model, mcp } = product;
  model.script = replies(
    {
      tools: [
        { name: "threadrun__read_reference", input: {} },
        { name: "threadrun__list_tools", input: { server: "ops" } },
      ],
    },
    use("ops__apply", { target: "by the designer" }),
    use("threadrun__write_draft", { yaml: restart("ops.aply") }),
    use("threadrun__write_draft", { yaml: restart("ops.apply") }),
    { text: "The draft asks SRE first." },
    use("threadrun__edit_draft", { find: "amount: 1", replace: "amount: 2" }),
    { text: "It now applies twice as much." },
  );

  // The agent knows the real tools, can call none of them, and saves only what passes the check.
  const developer = await press("developer", "New workflow");
  await developer.submit({ Name: "restart", "What should it do?": "Restart a service once SRE agrees." });
  const reply = await developer.waitForMessage("The draft asks SRE first.");
  expect(model.requests.at(-1)?.text).toMatch(
    /finally[^]*workerPools.{1,40}webhooks[^]*ops\.destroy.*destructive/,
  );
  expect(model.requests[0]?.toolNames.filter((name) => name.startsWith("ops"))).toEqual([]);
  await developer.waitForMessage(/was not changed[^]*Did you mean "apply"/);
  await developer.waitForMessage(/\+name: restart[^]*Check passed/);
  const picture = await slack.waitFor(
    "the graph",
    () => slack.thread(reply).flatMap(({ files }) => files ?? [])[0],
  );
  expect(slack.fileBytes(picture.id).subarray(1, 4).toString()).toBe("PNG");
  await expect(product.start("restart", { service: "early" })).rejects.toThrow("refused");

  const mocked = await startedBy(async () =>
    (await press("developer", "Test run", "restart")).submit({ Service: "mocked-api" }),
  );
  await approve("mocked-api");
  expect(await product.reaches(mocked, "completed")).toMatchObject({ version: null });
  expect(
    (await product.api(people.developer, "GET", `/runs/${mocked}/invocations`)).body.invocations,
  ).toEqual([]);

  // Without its mock, the draft's own approvers are not enough for a write.
  const unmocked = await startedBy(async () =>
    (await press("developer", "Test run", "restart")).submit({ Service: "real-api", Mocks: "" }),
  );
  await approve("real-api");
  const reviewer = slack.as("reviewer");
  const asked = await reviewer.waitForButton("Approve");
  await developer.click("Approve", asked);
  await developer.waitForMessage("not one of this request's approvers", { privately: true });
  await reviewer.click("Reject", asked);
  await reviewer.submit({ Comment: "Not from a draft." });
  await product.reaches(unmocked, "rejected");
  expect(mcp.received()).toEqual([]);

  await press("developer", "Publish", "restart");
  expect(await developer.waitForModal("Only a reviewer")).not.toHaveProperty("submit");
  await developer.click("Ask for review", "modal");
  await reviewer.click("Review", await reviewer.waitForMessage("asks you to review restart"));
  await reviewer.waitForModal("Full text");
  await publish(/without another person's approval: nothing[^]*amount: 1/, 1);
  const running = await product.start("restart", { service: "first-api" });

  const colleague = await press("second-approver", "Edit", "restart");
  await colleague.waitForModal("A design session for");
  await colleague.reply(reply, "Double the amount.");
  await developer.waitForMessage(/-.*amount: 1 }\n\+.*amount: 2 }/);
  const modified = await product.start("restart", { service: "unpublished" });
  expect(await product.reaches(modified, "awaiting_approval")).toMatchObject({ version: 1 });
  await publish(/edited by <@U0SECONDAPPROVER>[^]*Changes since v1[^]*\+.*amount: 2/, 2);

  await approve("first-api");
  expect(await product.reaches(running, "completed")).toMatchObject({ version: 1 });
  const second = await product.start("restart", { service: "second-api" });
  await approve("second-api");
  expect(await product.reaches(second, "completed")).toMatchObject({ version: 2 });

  await press("developer", "History", "restart");
  await developer.click("View", await developer.waitForModal("v1"), { near: "v1" });
  await developer.click("Restore", await developer.waitForModal("Full text"));
  await developer.waitForModal("is now the draft");
  await publish(/Changes since v2[^]*\+.*amount: 1/, 3);
  const third = await product.start("restart", { service: "third-api" });
  await approve("third-api");
  await product.reaches(third, "completed");

  expect(mcp.calls("apply")).toEqual([
    { target: "first-api", amount: 1 },
    { target: "second-api", amount: 2 },
    { target: "third-api", amount: 1 },
  ]);
}, 120_000);

test("in a test run, no kind of write leaves without a reviewer, and a confirmed one leaves once", async () => {
  const { slack, model, mcp } = product;
  model.script = replies(use("ops__grow", { target: "by-agent" }), finish());
  const YAML = `\`\`\`
name: eager
tasks:
  act: { agent: { prompt: Go., tools: [{ tool: ops.grow, approval: none }] } }
finally:
  tidy: { call: { tool: ops.destroy, with: { target: by-finally } } }
\`\`\``;
  const developer = await press("developer", "New workflow");
  await developer.click("Edit YAML", await developer.waitForModal());
  await developer.submit({ YAML });
  await developer.waitForModal("is saved");
  const run = await startedBy(async () =>
    (await press("developer", "Test run", "eager")).submit({ Mocks: "" }),
  );
  const reviewer = slack.as("reviewer");

  const first = await reviewer.waitForMessage(/by-agent/, { privately: true });
  expect(mcp.calls("grow")).toEqual([]);
  await reviewer.click("Approve", first);
  await reviewer.click("Reject", await reviewer.waitForMessage(/by-finally/, { privately: true }));
  await reviewer.submit({ Comment: "No." });

  await product.reaches(run, "failed");
  expect([mcp.calls("grow"), mcp.calls("destroy")]).toEqual([[{ target: "by-agent" }], []]);
});

test("a draft of a file's workflow is written by hand and exported, but not published", async () => {
  const { slack } = product;
  const yaml = "name: owned\ntasks:\n  hello:\n    say: From Slack, <!channel>.\n";
  const developer = await press("developer", "Edit", "owned");
  await developer.click("Edit YAML", await developer.waitForModal());
  expect(await developer.submit({ YAML: yaml.replace("tasks", "tassks") })).toEqual({
    YAML: expect.stringContaining('Did you mean "tasks"'),
  });
  const fenced = (text: string) => `\`\`\`yaml\n${text}\`\`\`\n`;
  expect(
    await developer.submit({ YAML: fenced(yaml.replace(/say: .*/, "call: { tool: ops.aply }")) }),
  ).toEqual({
    YAML: expect.stringMatching(/owned.yml:5: .*Did you mean "apply"/),
  });
  await developer.submit({ YAML: fenced(yaml) });
  await developer.waitForModal(/is saved.*never from Slack/);

  const reviewer = await press("reviewer", "Publish", "owned");
  const review = await reviewer.waitForModal("never from Slack");
  expect(review).not.toHaveProperty("submit");
  await reviewer.click("Export YAML", review);

  const file = await slack.waitFor("the file", () =>
    reviewer
      .messages()
      .flatMap(({ files }) => files ?? [])
      .find(({ name }) => name === "owned.yml"),
  );
  expect(slack.fileBytes(file.id).toString()).toBe(yaml);
  expect(slack.pings).toEqual([]);
});

test("design sessions go by their workflow, which has one in any letter case", async () => {
  product.model.script = replies({ text: "Whom shall it greet?" });
  const developer = await press("developer", "New workflow");
  await startedBy(() => developer.submit({ Name: "Greeter", "What should it do?": "Greet." }));
  const { channel } = await developer.waitForMessage("Whom shall it greet?");
  expect(product.slack.channel(channel).name).toMatch(/^design-session-greeter-/);

  await press("developer", "New workflow");
  await developer.submit({ Name: "greeter", "What should it do?": "Greet twice." });
  await developer.waitForModal(/A design session for \*greeter\* is open.*archives/);
  await press("developer", "Inbox");
  await developer.waitForHome("design session: Greeter");
  expect(developer.messages().map(({ text }) => text)).toContainEqual(
    expect.stringMatching(/^design session: Greeter: /),
  );
});

test.each(["Try again", "Follow up"])(
  "%s on a test run tests today's draft with the same mocks",
  async (label) => {
    const name = label.replace(" ", "-").toLowerCase();
    const draft = (target: string) =>
      `name: ${name}\ntasks:\n  act: { call: { tool: ops.apply, with: { target: ${target} } } }\n`;
    async function save(developer: Person, YAML: string) {
      await developer.click("Edit YAML", await developer.waitForModal());
      await developer.submit({ YAML });
      await developer.waitForModal("is saved");
      developer.closeModal();
      return developer;
    }
    await save(await press("developer", "New workflow"), draft("before"));
    const first = await startedBy(async () => (await press("developer", "Test run", name)).submit());
    await product.reaches(first, "completed");
    const developer = await save(await press("developer", "Edit", name), draft("after"));

    const second = await startedBy(async () => {
      await developer.click(label, await cardOf(product, first, label));
      await developer.waitForModal("a test run of");
      await developer.submit();
    });

    expect(await product.reaches(second, "completed")).toMatchObject({ version: null, conversation: first });
    const { calls } = (await product.engine.read(second))!;
    expect([...calls.values()]).toMatchObject([{ args: { target: "after" }, isMocked: true }]);
  },
);

test("a name that is taken or misspelt, and mocks that are, are refused at their fields", async () => {
  const developer = await press("developer", "New workflow");
  const named = (Name: string) => developer.submit({ Name, "What should it do?": "Anything." });
  expect(await named("OWNED")).toEqual({ Name: expect.stringContaining("is taken") });
  expect(await named("two words")).toEqual({ Name: expect.stringContaining("one word") });

  await press("developer", "Test run", "owned");
  expect(await developer.submit({ Mocks: "ops.apply: { result: 1 }" })).toEqual({
    Mocks: expect.stringContaining('no tool "ops.apply"'),
  });
});

test("someone who is no author sees no drafts or author's buttons", async () => {
  const initiator = product.slack.as("initiator");
  await initiator.openHome();
  await initiator.click("Workflows", "home");

  const home = await initiator.waitForHome("owned");

  expect(textOf(home)).not.toMatch(/draft|scripted/i);
  expect(labelsOf(home).filter((label) => /New workflow|Edit|Test run|Publish|History/.test(label))).toEqual(
    [],
  );
});

test("restoring a version of a file's workflow says that only the file can publish it", async () => {
  product.write({ "workflows/owned.yml": "name: owned\ntasks:\n  hello:\n    say: Changed.\n" });
  await product.restart();
  const developer = await press("developer", "History", "owned");
  await developer.click("View", await developer.waitForModal("v1"), { near: "v1" });
  await developer.click("Restore", await developer.waitForModal("Full text"));
  expect(textOf(await developer.waitForModal("is now the draft"))).toContain(
    "workflows/owned.yml, never from Slack",
  );
});
