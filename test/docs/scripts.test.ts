// The documented npm scripts, in a copy of the checkout. In full they take minutes, so they run small.
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { STORAGE_FORMAT } from "../../engine/store/database.js";
import { packageRoot } from "../../src/package-root.js";
import { writeFolder } from "../support/folder.js";
import { commandsFor } from "./documented.js";
import { copyCheckout, isCi, shell } from "./outside.js";
import { read } from "./pages.js";

const commands = commandsFor("scripts").map((line) => line.split(" ").slice(2));

test("no other script is documented than those below", () => {
  const tested = ["bench", "chaos", "conformance", "fixture", "pictures", "schemas", "typecheck"];
  expect(new Set(commands.map(([script]) => script))).toEqual(new Set(tested));
});

describe.runIf(isCi).concurrent("npm run", { timeout: 420_000 }, () => {
  let checkout: string;
  beforeAll(() => {
    checkout = copyCheckout();
    symlinkSync(join(packageRoot, "node_modules"), join(checkout, "node_modules"));
  });

  /** Of the options, workloads and peers that the docs give it. */
  async function unknownTo(script: string) {
    const known = (await shell(`npm run ${script} -- --help`, checkout)).split(/[^\w-]+/);
    const words = commands.flatMap(([name, ...rest]) => (name === script ? rest : []));
    return words.filter((word) => /[a-z]/.test(word) && !known.includes(word));
  }

  test("conformance takes its options", async () => {
    expect(await shell("npm run conformance -- --help", checkout)).toContain("only the scenarios");
  });

  test("chaos takes its options, and CI runs it", async () => {
    expect(await unknownTo("chaos")).toEqual([]);
    expect(read(".ci/run")).toMatch(/^npm run chaos /m);
  });

  test("bench takes its options, and a round gives its line of JSON and its profile", async () => {
    const profiles = writeFolder();
    const options = `gate-one --alone --rounds 1 --json --profile ${profiles}`;
    const printed = await shell(`npm run bench -- ${options}`, checkout);

    expect(JSON.parse(printed.trim().split("\n").at(-1)!)).toMatchObject({ ours: expect.any(Number) });
    expect(readdirSync(profiles)).not.toEqual([]);
    expect(await unknownTo("bench")).toEqual([]);
  });

  test("pictures has the parts that the docs name", async () => {
    const parts = commands.flatMap(([name, , part]) => (name === "pictures" ? [`${part}.ts`] : []));
    expect(readdirSync(join(checkout, "test/pictures"))).toEqual(expect.arrayContaining(parts));
    expect(parts).not.toEqual([]);
  });

  test("schemas writes the schemas that are checked in, and CI checks the types", async () => {
    const schema = join(checkout, "schemas/workflow.json");
    rmSync(schema);
    await shell("npm run schemas", checkout);

    expect(JSON.parse(readFileSync(schema, "utf8"))).toEqual(JSON.parse(read("schemas/workflow.json")));
    expect(read(".ci/run")).toMatch(/^npm run typecheck$/m);
  });

  test("fixture stores a format that has none", async () => {
    const fixture = join(checkout, `test/stored/format-${STORAGE_FORMAT}.json.gz`);
    rmSync(fixture);
    await shell("npm run fixture", checkout);

    expect(existsSync(fixture)).toBe(true);
  });
});
