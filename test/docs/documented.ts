// Every command in the docs, in a block or in passing, by the test file that runs it.
import { inlineCodeIn, pages, read, samplesIn } from "./pages.js";

const testFiles = {
  commands: /^(threadrun|curl|openssl|export|[A-Z_]+=\S*)( |$)/,
  scripts: /^npm run /,
  checkout: /^(npm|cd) /,
  backup: /^mongo(dump|restore) /,
  docker: /^docker /,
  slack: /^(\/(run|runs|invite)( |$)|@Threadrun )/,
};

/** Inline code that reads like a command, and is the name of something else. */
const names = ["tomorrow 9am", "kill -9"];
/** No command starts with a name that an expression has in scope. */
const expression = /^(args|inputs|tasks|output|vars|event|item)\.\w+/;
const spanName = /^(invoke_workflow|chat|execute_tool) /;

export const linesOf = (block: string) =>
  block
    .replaceAll("\\\n", "")
    .split(/\n| && /)
    .map((line) => line.replace(/\s+# .*/, "").trim())
    .filter(Boolean);

const CLI = "docs/reference/cli.md";
const subcommands = [...read(CLI).matchAll(/^\| `([a-z]+)[ `]/gm)].map(([, name]) => name);

function commandIn(code: string, page: string): string[] {
  const [first, second] = code.split(" ");
  if (subcommands.includes(first) && (second || page === CLI)) return [`threadrun ${code}`];
  const readsLikeOne = /^([A-Z_]+=\S* )*[a-z./@][\w./-]* (-+\w|[/~]\S|[\w.@"$([])/.test(code);
  const isSomethingElse = names.includes(code) || spanName.test(code) || expression.test(code);
  return (readsLikeOne || testFiles.slack.test(code)) && !isSomethingElse ? linesOf(code) : [];
}

export const blocks = samplesIn("sh").map(({ title, text }) => ({ title, lines: linesOf(text) }));
const inBlocks = blocks.flatMap(({ lines }) => lines);
const mentioned = pages.flatMap((page) => inlineCodeIn(page).flatMap((code) => commandIn(code, page)));

export const documented = [...new Set([...inBlocks, ...mentioned])];

/** Without those that a block has too, and those that only name a command which is given in full elsewhere. */
export const inPassing = documented.filter(
  (line) => !inBlocks.includes(line) && !documented.some((other) => other.startsWith(`${line} `)),
);

export const testFileOf = (line: string) =>
  Object.entries(testFiles).find(([, runs]) => runs.test(line))?.[0];

export const commandsFor = (file: keyof typeof testFiles) =>
  documented.filter((line) => testFileOf(line) === file);
