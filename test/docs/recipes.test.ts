// The files of each recipe, and of the tutorial, saved as a reader would save them.
import { expect, test } from "vitest";
import { writeFolder } from "../support/folder.js";
import { isProjectFile, pages, samplesIn } from "./pages.js";
import { threadrun } from "./shell.js";

function filesOf(page: string) {
  const files = samplesIn("yaml").filter((sample) => sample.page === page && isProjectFile(sample));
  return Object.fromEntries(files.map(({ text }) => [/^# (\S+)/.exec(text)![1], text]));
}

test.each(pages.filter((page) => page.startsWith("docs/recipes/")))("%s passes the check", async (page) => {
  const { code, output } = await threadrun(["check", "--json", "--dir", writeFolder(filesOf(page))]);

  expect(code, output).toBe(0);
  expect(JSON.parse(output)).toMatchObject({
    warnings: [],
    workflows: expect.arrayContaining([expect.anything()]),
  });
});

test("the tutorial's workflow passes its test in a new project", async () => {
  const dir = writeFolder();
  await threadrun(["init", dir]);
  writeFolder(filesOf("docs/tutorial.md"), dir);

  expect(await threadrun(["test", "freeze", "--dir", dir])).toEqual({
    code: 0,
    output: expect.stringContaining("1 passed, 0 failed"),
  });
});
