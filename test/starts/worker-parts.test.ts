// What a worker makes of an agent's messages and of a repository, with no server.
import { existsSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { actionOf } from "../../src/worker/acp/action.js";
import { Updates } from "../../src/worker/acp/updates.js";
import { Repository } from "../../src/worker/worktree.js";
import { writeFolder } from "../support/folder.js";
import { makeRepository } from "../support/repository.js";

const shown = (call: object, agent = "other") => actionOf({ toolCallId: "a", ...call }, agent, "/app");
const asked = (text: string) => `Processing URLs and instructions from prompt: "${text}"`;

test.for([
  ["execute", "npm test", { command: "npm test" }],
  ["fetch", "Fetching content from: https://example.com/a", { url: "https://example.com/a" }],
  ["fetch", asked("Read https://example.com/a"), { prompt: "Read https://example.com/a" }],
  ["fetch", asked("Read https://example.com/a and ..."), undefined],
  ["other", "delete(note: x, dry_run: true)", undefined],
] as const)("Gemini CLI's title counts as its input only if it is exact: %s %s", ([kind, title, input]) => {
  expect(shown({ kind, title }, "gemini-cli").input).toEqual(input);
  expect(shown({ kind, title }).input).toBeUndefined();
});

test("a title names the tool, and holds no half of a secret", () => {
  expect(shown({ title: "Tidy up", name: "drop_table" }).title).toBe("drop_table: Tidy up");
  expect(["cart.js", "Read cart.js"].map((title) => shown({ kind: "read", title }).title)).toEqual([
    "read: cart.js",
    "Read cart.js",
  ]);
  const start = `curl ${"-v ".repeat(60)}`;
  expect(shown({ rawInput: { command: `${start}-u${"secret".repeat(5)}` } }).title).toBe(`${start}…`);
});

test("a new call under an answered request's id inherits nothing", () => {
  const updates = new Updates({});
  updates.ask({ toolCallId: "a", rawInput: { command: "ls" } })();
  updates.take({ sessionUpdate: "tool_call", toolCallId: "a", title: "Something else" });
  expect(updates.callOf("a")).toEqual(expect.not.objectContaining({ rawInput: expect.anything() }));
});

test("messages are kept apart by their ids, and a call that never reports is shown all the same", () => {
  const updates = new Updates({});
  updates.take({ sessionUpdate: "tool_call", toolCallId: "a", title: "Read cart.js" });
  for (const [messageId, text] of Object.entries({ one: "Looking.", two: "Done." }))
    updates.take({ sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text } });
  expect(updates.summary()).toBe("Done.");
  expect(updates.activities(true)).toMatchObject([
    {},
    { text: "Looking.", tools: [{ title: "Read cart.js", status: "pending" }] },
  ]);
});

function repository() {
  const app = join(writeFolder(), "app");
  const git = makeRepository({ "old.txt": "old\n", ".gitignore": "*.log\n" }, app);
  return { app, git, opening: Repository.at(app, process.env) };
}

test("a diff has committed, new and binary files under their own names, and applies", async () => {
  const { git, opening } = repository();
  const { folder, changes } = await (await opening).worktreeFor("run", "roll[1].fix");
  writeFolder({ "old.txt": "new\n", "größe.txt": "1\r\n", "run.log": "ignored" }, folder);
  git("-C", folder, "commit", "--quiet", "--all", "--message", "Part");
  writeFileSync(join(folder, "logo.png"), Buffer.from([0, 255, 1]));

  const { diff, tree } = await changes();

  expect(diff.match(/(?<=^diff .* b\/).*/gm)).toEqual(["größe.txt", "logo.png", "old.txt"]);
  git("apply", "--index", "--whitespace=nowarn", join(writeFolder({ diff }), "diff"));
  expect(git("write-tree")).toBe(tree);
});

test("a worktree is removed once it has been idle for a week, if its branch has all its files", async () => {
  const { app, git, opening } = repository();
  const all = await opening;
  const folders = [];
  for (const task of ["spent", "uncommitted", "recent", "resumed"]) {
    const { folder, changes } = await all.worktreeFor("run", task);
    writeFolder({ "old.txt": task }, folder);
    if (task !== "uncommitted") git("-C", folder, "commit", "--quiet", "--all", "--message", task);
    await changes();
    if (task !== "recent") utimesSync(join(app, `.git/worktrees/run-${task}/threadrun-index`), 0, 0);
    folders.push(folder);
  }
  await all.worktreeFor("run", "resumed");

  await all.removeSpent();

  expect(folders.map((folder) => existsSync(folder))).toEqual([false, true, true, true]);
  expect(git("show", "threadrun/run-spent:old.txt")).toBe("spent");
});
