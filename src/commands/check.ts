import { formatProblem, type Problem } from "../../engine/workflow/document.js";
import { describeExposure, exposureOf } from "../../engine/workflow/exposure.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { count } from "../../views/text.js";
import { ProjectError } from "../project/files.js";
import { checkOffline } from "../project/findings.js";
import { loadProject, type Project } from "../project/load.js";

/** Needs no secrets, so that it can run in CI. */
export async function runCheck({
  dir,
  json,
  online,
}: {
  dir: string;
  json?: boolean;
  online?: boolean;
}): Promise<number> {
  let project: Project;
  let warnings: Problem[];
  try {
    project = await loadProject(dir, process.env, { allowUnsetEnv: true });
    const found = online
      ? await (await import("./check-online.js")).checkOnline(project)
      : checkOffline(project);
    if (found.problems.length > 0) throw new ProjectError(found.problems);
    warnings = [...project.warnings, ...found.warnings];
  } catch (error) {
    if (!(error instanceof ProjectError)) throw error;
    const { problems, message } = error;
    if (json)
      console.log(stringifyJson({ ok: false, problems, warnings: [], unset: [], workflows: [] }, null, 2));
    else console.error(`${message}\n\nFound ${count(problems.length, "problem")}.`);
    return 1;
  }
  const { config, unset } = project;
  const workflows = project.workflows.map(({ file, workflow }) => ({
    name: workflow.name,
    file,
    ...exposureOf(workflow, config, project.others),
  }));
  if (json) {
    console.log(stringifyJson({ ok: true, problems: [], warnings, unset, workflows }, null, 2));
    return 0;
  }
  const paragraphs = workflows.map((entry) =>
    [`${entry.name} (${entry.file})`, ...describeExposure(entry)].join("\n  "),
  );
  const unstated = config.environments.flatMap(({ mcpServers }) =>
    Object.keys(mcpServers).filter((name) => mcpServers[name]?.session === undefined),
  );
  if (unstated.length > 0) {
    paragraphs.push(
      `Each run gets a session of its own with: ${[...new Set(unstated)].join(", ")}. For a server that keeps no state between calls, set session: shared.`,
    );
  }
  if (unset.length > 0) paragraphs.push(`Not set here, and needed by "threadrun serve": ${unset.join(", ")}`);
  paragraphs.push(...warnings.map((warning) => `Warning: ${formatProblem(warning)}`));
  const warned = warnings.length > 0 ? `, and ${count(warnings.length, "warning")}` : "";
  console.log(
    [
      ...paragraphs,
      `Checked the config and ${count(workflows.length, "workflow")}: no problems${warned}.`,
    ].join("\n\n"),
  );
  return 0;
}
