import { expect, test } from "vitest";
import { Drafts, sealOf } from "../../engine/library/drafts.js";
import { WorkflowLibrary } from "../../engine/library/library.js";
import { auditRecords } from "../../engine/queries/audit.js";
import { openDatabase } from "../../engine/store/database.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";
import { createDatabase, testDatabase } from "../support/database.js";
import { writeFolder } from "../support/folder.js";

const config = parseConfig("", writeFolder(), {}).config!;
const source = (words: string, name = "greet") => `name: ${name}\ntasks:\n  hello:\n    say: ${words}\n`;
const file = (text: string) => ({
  file: "workflows/greet.yml",
  text,
  workflow: parseWorkflow(text, "", config).workflow!,
});
const person = (role: any) => ({
  id: `U0${role.toUpperCase()}`,
  name: role,
  isMember: true,
  roles: [role],
  groups: [],
});
const [developer, reviewer, requester] = [person("developer"), person("reviewer"), person("requester")];

async function studio(list = async () => new Map(), settings = config) {
  const database = await testDatabase();
  const library = await WorkflowLibrary.open(database);
  const drafts = new Drafts(library, settings, { list });
  const seal = async () => sealOf((await library.record("greet"))!);
  const write = async (text: string) => {
    const record = await library.record("greet");
    return drafts.write(developer, "greet", record?.draft?.text ?? record?.latest?.text ?? "", text);
  };
  const publish = async (by = reviewer) => drafts.publish(by, "greet", await seal());
  return { database, library, drafts, seal, write, publish };
}

test("a file becomes a version only when it has changed, and removing it deactivates the workflow", async () => {
  const { library } = await studio();
  const versionAfter = async (...texts: string[]) => {
    await library.publishFiles(texts.map(file));
    return (await library.current("GREET"))?.version;
  };

  expect(await versionAfter(source("one"))).toBe(1);
  expect(await versionAfter(`\uFEFF${source("one").replaceAll("\n", "\r\n")}`)).toBe(1);
  expect(await versionAfter(source("two"))).toBe(2);
  expect(await versionAfter()).toBeUndefined();
  expect(await library.active()).toEqual([]);
  expect(await versionAfter(source("two"))).toBe(2);
  expect(await versionAfter(source("one"))).toBe(3);
  expect((await library.history("greet", 9)).map(({ text }) => text)).toEqual(
    ["one", "two", "one"].map((word) => source(word)),
  );
  expect((await library.history("greet", 1, 2)).map(({ number }) => number)).toEqual([2]);
});

test("a workflow that is renamed in its file is known by its new name, until the old one is taken again", async () => {
  const { library } = await studio();
  for (const name of ["greet", "welcome", "Salute"]) await library.publishFiles([file(source("Hi", name))]);
  const names = async () => Object.fromEntries(await library.presentNames(["Greet", "welcome"]));
  expect(await names()).toEqual({ greet: "Salute", welcome: "Salute", salute: "Salute" });

  await library.publishFiles([
    file(source("Hi", "Salute")),
    { ...file(source("Hi")), file: "workflows/new.yml" },
  ]);
  expect(await names()).toEqual({ greet: "greet", welcome: "Salute", salute: "Salute" });
});

test("publishing, restoring and deactivating are audited once, also after a crash", async () => {
  const { database, library, drafts, seal, write, publish } = await studio();
  await library.publishFiles([file(source("one"))]);
  await library.publishFiles([]);
  await write(source("two"));
  await publish();
  await drafts.restore(developer, "greet", 1, await seal());
  await drafts.deactivate(reviewer, "greet");
  await database.audit.deleteOne({ _id: (await library.record("greet"))!.lastChange!._id });

  await library.publishFiles([]);

  const rows = [];
  for await (const row of auditRecords(database, { workflow: "greet" })) rows.push(row);
  expect(rows).toMatchObject([
    { decision: "published", version: 1, by: null },
    { decision: "deactivated", version: 1, by: null },
    { decision: "published", version: 2, by: reviewer.id },
    { decision: "restored", version: 1, by: developer.id },
    { decision: "deactivated", version: 2, by: reviewer.id },
  ]);
});

test("processes that start together make one version, and each sees what another publishes", async ({
  onTestFinished,
}) => {
  const { uri, drop } = await createDatabase();
  const databases = [await openDatabase(uri), await openDatabase(uri), await openDatabase(uri)];
  onTestFinished(async () => {
    await Promise.all(databases.map(({ connection }) => connection.close()));
    await drop();
  });
  const libraries = await Promise.all(databases.map((database) => WorkflowLibrary.open(database)));

  for (const [index, word] of ["one", "two"].entries()) {
    await Promise.all(libraries.map((library) => library.publishFiles([file(source(word))])));
    for (const library of libraries) expect((await library.current("greet"))?.version).toBe(index + 1);
  }
  await libraries[0]!.publishFiles([file(source("three"))]);
  expect((await libraries[1]!.current("greet"))?.workflow.tasks).toMatchObject([{ text: "three" }]);
});

test("a reviewer publishes only the text that they were shown, and only once", async () => {
  const { library, drafts, seal, write } = await studio();
  await write(source("harmless"));
  const shown = await seal();
  await write(source("swapped"));

  expect(await drafts.publish(reviewer, "greet", shown)).toMatchObject({ code: "conflict" });
  expect(await drafts.publish(developer, "greet", await seal())).toMatchObject({ code: "forbidden" });
  expect(await library.current("greet")).toBeUndefined();

  const fresh = await seal();
  const both = await Promise.all([
    drafts.publish(reviewer, "greet", fresh),
    drafts.publish(reviewer, "greet", fresh),
  ]);
  expect(both.filter(({ ok }) => ok)).toHaveLength(1);
  expect(await library.history("greet", 9)).toMatchObject([
    { number: 1, text: source("swapped"), by: { id: reviewer.id } },
  ]);
});

test("a draft passes the checks of a file, keeps its name, and does not overwrite an edit that it never saw", async () => {
  const { library, drafts, write } = await studio();
  await write(source("first"));

  expect(await write(source("x").replace("say", "sya"))).toMatchObject({
    message: expect.stringMatching(/greet.yml:4: Unknown key "sya"/),
  });
  expect(await write(source("x", "other"))).toMatchObject({
    message: expect.stringContaining("name: greet"),
  });
  expect(await write(source("x".repeat(50_000)))).toMatchObject({
    message: expect.stringContaining("at most 40000"),
  });
  expect(await drafts.write(developer, "greet", "", source("late"))).toMatchObject({ code: "conflict" });
  expect((await library.record("greet"))?.draft?.text).toBe(source("first"));
});

test("a schedule is published only by the person whom it runs as", async () => {
  const { write, publish } = await studio();
  const scheduled = (user: string) => `${source("hello")}schedules: [{ cron: "0 9 * * *", as: ${user} }]\n`;

  await write(scheduled("U0ADMIN"));
  expect(await publish()).toMatchObject({
    code: "forbidden",
    message: expect.stringContaining("runs as U0ADMIN"),
  });
  await write(scheduled(reviewer.id));
  expect(await publish()).toMatchObject({ ok: true });
});

test("a file's workflow is neither published nor deactivated from Slack, and its draft ends when the file has it", async () => {
  const { library, drafts, write, publish } = await studio();
  await library.publishFiles([file(source("one"))]);
  await write(source("two"));

  expect(await publish()).toMatchObject({ message: expect.stringContaining("workflows/greet.yml") });
  expect(await drafts.deactivate(reviewer, "greet")).toMatchObject({ code: "forbidden" });
  await library.publishFiles([file(source("one"))]);
  expect((await library.record("greet"))?.draft?.text).toBe(source("two"));
  await library.publishFiles([file(source("two"))]);
  expect((await library.record("greet"))?.draft).toBeUndefined();
});

test("a start leaves Slack's workflows alone, and a deactivated one comes back only through review", async () => {
  const { library, drafts, write, publish } = await studio();
  await write(source("one"));
  await publish();
  await library.publishFiles([]);
  expect((await library.current("greet"))?.version).toBe(1);

  expect(await drafts.deactivate(developer, "greet")).toMatchObject({ code: "forbidden" });
  await drafts.deactivate(reviewer, "greet");
  expect(await library.current("greet")).toBeUndefined();
  await publish();
  expect((await library.current("greet"))?.version).toBe(2);
});

test("a stale click discards or replaces nothing, and others cannot touch drafts", async () => {
  const { library, drafts, seal, write, publish } = await studio();
  await write(source("one"));
  await publish();
  await write(source("two"));
  const stale = await seal();
  await write(source("three"));

  expect(await drafts.discard(developer, "greet", stale)).toMatchObject({ code: "conflict" });
  expect(await drafts.restore(developer, "greet", 1, stale)).toMatchObject({ code: "conflict" });
  for (const attempt of [
    drafts.read(requester, "greet"),
    drafts.write(requester, "greet", source("three"), source("four")),
    drafts.discard(requester, "greet", await seal()),
    drafts.restore(requester, "greet", 1, await seal()),
  ]) {
    expect(await attempt).toMatchObject({ code: "forbidden" });
  }
  expect((await library.record("greet"))?.draft?.text).toBe(source("three"));
  await drafts.discard(developer, "greet", await seal());
  expect((await library.record("greet"))?.draft).toBeUndefined();
});

test("a draft can use an active workflow, which then cannot be published in a form that breaks it", async () => {
  const { library, drafts, write, publish } = await studio();
  const outer = "name: outer\ntasks:\n  part:\n    workflow: { name: greet }\n";
  await write(source("one"));
  expect(await drafts.check("outer", outer)).toMatchObject({
    message: expect.stringContaining('Unknown workflow "greet"'),
  });
  await publish();
  await drafts.write(developer, "outer", "", outer);
  expect(await drafts.publish(reviewer, "outer", sealOf((await library.record("outer"))!))).toMatchObject({
    ok: true,
  });

  await write(`${source("two")}inputs:\n  who: { type: string }\n`);
  expect(await publish()).toMatchObject({
    message: expect.stringContaining('outer: The input "who" of greet is required'),
  });
  expect((await library.current("greet"))?.version).toBe(1);

  await write(`${source("two")}inputs:\n  who: { type: string, default: all }\n`);
  expect(await publish()).toMatchObject({ ok: true });
});

test("a draft that was saved while its server was down is checked again at the review", async () => {
  let isDown = true;
  const { drafts, write, publish } = await studio(
    async () => (isDown ? Promise.reject(new Error("It is down.")) : new Map([["pay", { inputSchema: {} }]])),
    parseConfig("mcpServers: { ops: { command: none } }", writeFolder(), {}).config,
  );
  const warned = { ok: true, warnings: [expect.stringContaining("were not checked. It is down.")] };
  expect(await write("name: greet\ntasks:\n  pay:\n    call: { tool: ops.payy }\n")).toMatchObject(warned);
  expect(await drafts.review(reviewer, "greet")).toMatchObject(warned);

  isDown = false;
  expect(await publish()).toMatchObject({
    ok: false,
    message: expect.stringContaining('Did you mean "pay"'),
  });
});
