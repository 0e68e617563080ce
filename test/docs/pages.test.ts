import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import Slugger from "github-slugger";
import { expect, test } from "vitest";
import { builtins } from "../../engine/rules/agents/builtins.js";
import { endings, liveStatuses, sources } from "../../engine/rules/state.js";
import { packageRoot } from "../../src/package-root.js";
import { inlineCodeIn, pages, read, samples, samplesIn, tokensIn } from "./pages.js";

function linksIn(page: string) {
  return [...tokensIn(page, "link"), ...tokensIn(page, "image")]
    .filter(({ href }) => !/^(https?|mailto):/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split("#");
      return { file: path ? posix.join(posix.dirname(page), path) : page, anchor };
    });
}

function anchorsIn(page: string) {
  const slugger = new Slugger();
  return tokensIn(page, "heading").map(({ text }) => slugger.slug(text));
}

test.each([...pages, "CHANGELOG.md"])("the links of %s lead somewhere", (page) => {
  const broken = linksIn(page).filter(
    ({ file, anchor }) =>
      !existsSync(join(packageRoot, file)) || (anchor && !anchorsIn(file).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test("the README links every page", () => {
  const linked = ["README.md", ...linksIn("README.md").map(({ file }) => file)];
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});

test("the manual stays under 30,000 words", () => {
  expect(pages.map(read).join(" ").split(/\s+/).length).toBeLessThan(30_000);
});

test("every sample is in a language that these tests exercise", () => {
  const others = samples.filter(
    ({ language }) => !["yaml", "json", "text", "sh", "ts", "quotation"].includes(language),
  );
  expect(others).toEqual([]);
});

function keysOf(schema: string) {
  const keys: string[] = [];
  JSON.parse(read(`schemas/${schema}.json`), (key, value) => {
    if (key === "properties") keys.push(...Object.keys(value));
    return value;
  });
  return keys.filter((key) => key !== "$schema");
}

const reference = (name: string) => `docs/reference/${name}.md`;

test.each([
  [["configuration", "models", "servers", "sign-in", "triggers"].map(reference), keysOf("config")],
  [[reference("workflows")], keysOf("workflow")],
  [["tests", "workflows"].map(reference), keysOf("test")],
  [[reference("slack")], sources],
  [["docs/concepts/agents.md"], Object.keys(builtins)],
  [["docs/concepts/runs.md"], [...liveStatuses, ...endings]],
])("%s has every name that it is the reference for", (pages, names) => {
  const words = pages.flatMap(inlineCodeIn).flatMap((code) => code.split(/\W+/));
  expect(names.filter((name) => !words.includes(name))).toEqual([]);
});

test.each(samplesIn("quotation"))("$title is quoted as it stands", ({ text }) => {
  const [heading, ...lines] = text.split("\n");
  expect(read(heading!.slice("// ".length))).toContain(lines.join("\n"));
});
