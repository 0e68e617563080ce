import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked, type Token, type Tokens } from "marked";
import { packageRoot } from "../../src/package-root.js";

export const read = (path: string) => readFileSync(join(packageRoot, path), "utf8");

export const namesIn = (folder: string) => readdirSync(join(packageRoot, folder));

const manual = readdirSync(join(packageRoot, "docs"), { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .sort();
export const pages = ["README.md", "examples/README.md", ...manual.map((name) => `docs/${name}`)];

/** The samples of a recipe or the tutorial are the files of one project, each named in its first line. */
export const isProjectFile = ({ page, text }: { page: string; text: string }) =>
  /^docs\/(recipes\/|tutorial)/.test(page) && /^# (threadrun\.yml|workflows\/|tests\/)/.test(text);

/** Also those within lists and tables. */
export function tokensIn(page: string, type: string) {
  const found: Token[] = [];
  void marked.walkTokens(marked.lexer(read(page)), (token) => void found.push(token));
  return found.filter((token) => token.type === type) as Tokens.Generic[];
}

export const inlineCodeIn = (page: string): string[] => tokensIn(page, "codespan").map(({ text }) => text);

export const samples = pages.flatMap((page) =>
  tokensIn(page, "code").map(({ lang, text }) => ({
    // A sample that opens with a file's path is quoted from that file.
    language: /^\/\/ \S+\.ts\n/.test(text) ? "quotation" : (lang as string),
    text: text as string,
    page,
    title: `${page}: ${text.split("\n")[0]}`,
  })),
);

export const samplesIn = (language: "yaml" | "json" | "text" | "sh" | "ts" | "quotation") =>
  samples.filter((sample) => sample.language === language);
