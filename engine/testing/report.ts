import { formatProblem, type Problem } from "../workflow/document.js";

export interface TestFailure extends Problem {
  expected?: string;
  actual?: string;
}

export interface TestResult {
  file: string;
  name: string;
  /** Real time, in ms. */
  duration: number;
  /** Empty when it passed. */
  failures: TestFailure[];
  /** Where a failed test's run stood, in plain lines. */
  standing: string[];
}

const indent = (text: string, by: number): string => text.replaceAll("\n", `\n${" ".repeat(by)}`);

function detailsOf({ failures, standing }: TestResult): string {
  const lines = failures.flatMap(({ expected, actual = "", ...problem }) => [
    formatProblem(problem),
    ...(expected === undefined
      ? []
      : [`  expected: ${indent(expected, 12)}`, `  actual:   ${indent(actual, 12)}`]),
  ]);
  return [...lines, ...standing].join("\n");
}

const failed = (results: TestResult[]): number =>
  results.filter(({ failures }) => failures.length > 0).length;

export function textReport(results: TestResult[]): string {
  const lines = results.map((result) => {
    const title = `${result.file}: ${result.name} (${Math.round(result.duration)} ms)`;
    return result.failures.length === 0
      ? `pass  ${title}`
      : `FAIL  ${indent(`${title}\n${detailsOf(result)}`, 6)}`;
  });
  return `${lines.join("\n")}\n\n${results.length - failed(results)} passed, ${failed(results)} failed.`;
}

/** XML has no way at all to write most control characters. */
const xml = (text: string): string =>
  text
    .replace(/(?![\n\t])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function junitReport(results: TestResult[]): string {
  const seconds = (ms: number): string => (ms / 1000).toFixed(3);
  const cases = results.map((result) => {
    const { file, name, duration } = result;
    const [first] = result.failures;
    const opening = `    <testcase name="${xml(name)}" classname="${xml(file)}" file="${xml(file)}" time="${seconds(duration)}"`;
    if (!first) return `${opening}/>`;
    return `${opening}>\n      <failure message="${xml(first.message)}">${xml(detailsOf(result))}</failure>\n    </testcase>`;
  });
  const time = seconds(results.reduce((sum, { duration }) => sum + duration, 0));
  const totals = `name="threadrun" tests="${results.length}" failures="${failed(results)}" errors="0" time="${time}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite ${totals}>`,
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
