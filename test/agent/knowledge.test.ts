import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeFolder } from "../support/folder.js";
import { offer, SECRET, stepper } from "./setup.js";

const dir = writeFolder({
  "knowledge/runbooks/db/Failover.md": `\uFEFF# Überblick\r\n${"The database is large. ".repeat(200)}\r\n## Promote a replica\r\nRun \`stepdown\` with ${SECRET}.\r\n`,
  "knowledge/runbooks/cache.txt": "The cache is no database. It has no replica, and lives in Zürich.",
  "knowledge/runbooks/.draft.md": "salaries",
  "knowledge/people/pay.md": "salaries",
  "private.md": "salaries",
  "knowledge/large/all.md": "# Item\nA service.\n".repeat(1100) + "# Item\nA quota.\n".repeat(20),
  "knowledge/large/both.md": "# Item\nA service quota.",
  "knowledge/large/one.md": "# Item\nA ledger.",
});
symlinkSync(join(dir, "private.md"), join(dir, "knowledge/runbooks/file-link.md"));
symlinkSync(join(dir, "knowledge/people"), join(dir, "knowledge/runbooks/folder-link"));
symlinkSync(join(dir, "knowledge/runbooks/db"), join(dir, "knowledge/runbooks/db/loop"));

const step = stepper(undefined, { dir });
const builtin = async (name: string, input: any, knowledge = ["runbooks"]) =>
  (await step({ scripted: [{ type: "tool", id: "use", name, input }], offers: [offer(name)], knowledge }))
    .builtinResults[0];
const search = async (query: string, bases?: string[]) =>
  (await builtin("search_knowledge", { query }, bases)).text;

test("the best passage comes first, cited so that it can be read", async () => {
  const [, path, offset] = /^Source: (.*) \(offset (\d+)\)\n## Promote/.exec(
    await search("how to promote a replica"),
  )!;

  const { text } = await builtin("read_knowledge", { path, offset: Number(offset) });

  expect(path).toBe("runbooks/db/Failover.md");
  expect(text).toBe("## Promote a replica\r\nRun `stepdown` with [redacted:env.OPS_TOKEN].\r\n");
});

test.each([
  ["stepdown", "Failover"],
  ["ZURICH", "cache"],
  ["promtoe", "Failover"],
  ["uberblick", "Failover"],
])("%s is found", async (query, file) => {
  expect((await search(query)).split("\n")[0]).toContain(file);
});

test("in a large base a common word still ranks, and still finds where the rare ones find little", async () => {
  expect(await search("service quota", ["large"])).toMatch(/^Source: large\/both.md/);
  expect((await search("service ledger", ["large"])).match(/^Source: large\/(one|all).md/gm)).toHaveLength(8);
  expect((await search("service", ["large"])).match(/^Source:/gm)).toHaveLength(8);
});

test("a path may be given without its base, in any letter case", async () => {
  expect((await builtin("read_knowledge", { path: "DB/failover.md" })).text).toMatch(/^# Überblick/);
});

test("only linked bases are searched", async () => {
  expect(await search("salaries")).toContain("Nothing in runbooks matches");
  expect(await search("salaries", ["runbooks", "people"])).toBe("Source: people/pay.md (offset 0)\nsalaries");
});

test.each([
  "people/pay.md",
  "runbooks/../people/pay.md",
  "../../private.md",
  "runbooks/file-link.md",
  "runbooks/folder-link/pay.md",
  "runbooks/.draft.md",
])("%s cannot be read", async (path) => {
  expect(await builtin("read_knowledge", { path })).toEqual({
    isError: true,
    text: expect.stringContaining("There is no"),
  });
});

test("a missing base is named", async () => {
  expect(await search("anything", ["gone"])).toContain("knowledge/gone cannot be read");
});

test("changes to the folder are followed", async () => {
  writeFolder({ "knowledge/news/a.md": "apples", "knowledge/news/b.md": "bananas" }, dir);
  expect(await search("apples bananas", ["news"])).toMatch(/apples[^]*bananas|bananas[^]*apples/);
  writeFolder({ "knowledge/news/a.md": "cherries" }, dir);
  rmSync(join(dir, "knowledge/news/b.md"));

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 10_000 });
  onTestFinished(() => void vi.useRealTimers());

  expect(await search("apples bananas cherries", ["news"])).toBe("Source: news/a.md (offset 0)\ncherries");
});
