import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { junitReport, type TestResult, textReport } from "../../engine/testing/report.js";
import { runTest } from "../../engine/testing/run.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { loadProject } from "../project/load.js";
import { type LoadedTest, loadTests } from "../project/tests.js";

export interface TestOptions {
  dir: string;
  json?: boolean;
  /** Where to write a JUnit report. */
  junit?: string;
  /** Only tests whose file, name or workflow holds one of these. */
  filters: string[];
}

/** Needs no secrets, database or network. Running no test is a failure, so that a wrong folder cannot pass in CI. */
export async function runTests({ dir, json, junit, filters }: TestOptions): Promise<number> {
  const { config, workflows } = await loadProject(dir, process.env, {
    allowUnsetEnv: true,
    allowNoModel: true,
  });
  const all = await loadTests(config, workflows);
  if (all.length === 0)
    throw new Error(
      'There are no tests. Add a file to tests/, or make one with "threadrun runs export ID --as-test".',
    );
  const chosen = all.filter(
    (loaded) => filters.length === 0 || filters.some((filter) => matches(loaded, filter)),
  );
  if (chosen.length === 0)
    throw new Error(
      `No test's file, name or workflow holds ${filters.join(" or ")}. Leave the filter out to run all.`,
    );

  const results = chosen.map(({ file, test, problems }): TestResult => {
    if (!test) return { file, name: "cannot be read", duration: 0, failures: problems, standing: [] };
    const startedAt = performance.now();
    const verdict = runTest(test, config);
    return { file, name: test.name, duration: performance.now() - startedAt, ...verdict };
  });
  const ok = results.every(({ failures }) => failures.length === 0);
  console.log(json ? stringifyJson({ ok, tests: results }, null, 2) : textReport(results));
  if (junit) {
    await mkdir(dirname(junit), { recursive: true });
    await writeFile(junit, junitReport(results));
  }
  return ok ? 0 : 1;
}

/** A filter may be a path as a shell completes it. */
function matches({ file, test }: LoadedTest, filter: string): boolean {
  const typed = filter.toLowerCase().replaceAll("\\", "/");
  const names = [file, test?.name, test?.workflow.name];
  return (
    typed.endsWith(`/${file.toLowerCase()}`) || names.some((name) => name?.toLowerCase().includes(typed))
  );
}
