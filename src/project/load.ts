import { join, resolve } from "node:path";
import type { Config } from "../../engine/config.js";
import type { WorkflowFile } from "../../engine/library/library.js";
import type { Problem } from "../../engine/workflow/document.js";
import { workflowsProposedBy, workflowsUsedBy } from "../../engine/workflow/kinds/index.js";
import { byName, type Workflows } from "../../engine/workflow/kinds/workflow.js";
import { checkWorkflow, parseWorkflow } from "../../engine/workflow/parse.js";
import { readYaml } from "../../engine/workflow/yaml.js";
import { type ConfigOptions, parseConfig, type ParsedConfig } from "./config.js";
import { entriesIn, fileError, ProjectError, readText, yamlFilesIn } from "./files.js";
import { located } from "./findings.js";
import { type Env, withDotEnv } from "./variables.js";

export type LoadOptions = Omit<ConfigOptions, "file">;

export interface Settings {
  config: Config;
  /** The real environment over `.env`. */
  env: Env;
  /** Variables that the config uses and the environment lacks. */
  unset: string[];
  /** What was accepted in the config, but not taken as written. */
  warnings: Problem[];
}

export interface Project extends Settings {
  workflows: WorkflowFile[];
  /** The same workflows, as `workflow` tasks find them. */
  others: Workflows;
}

/** The config and `.env` alone, so that a broken workflow does not stop an operator's command. */
export async function loadSettings(dir: string, realEnv: Env, options: LoadOptions = {}): Promise<Settings> {
  const { config, env, unset, warnings, problems } = await readSettings(dir, realEnv, options);
  if (!config) throw new ProjectError(problems);
  return { config, env, unset, warnings };
}

/** Throws a ProjectError with the problems of every file. */
export async function loadProject(dir: string, realEnv: Env, options: LoadOptions = {}): Promise<Project> {
  const { salvaged: config, env, unset, warnings, problems } = await readSettings(dir, realEnv, options);
  if (!config) throw new ProjectError(problems);
  const bases = (await entriesIn(dir, "knowledge")).filter((entry) => !entry.isFile());
  const checks = { allowNoModel: options.allowNoModel, knowledge: bases.map(({ name }) => name) };
  const loaded = new Map<string, WorkflowFile>();
  for (const file of await yamlFilesIn(dir, "workflows")) {
    try {
      const text = await readText(join(dir, file), file);
      const { workflow, problems: found } = parseWorkflow(text, file, config, {
        ...checks,
        workflows: "later",
      });
      if (!workflow) throw new ProjectError(found);
      const twin = loaded.get(workflow.name.toLowerCase());
      if (twin) problems.push(nameTaken(file, text, twin));
      else loaded.set(workflow.name.toLowerCase(), { file, text, workflow });
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      problems.push(...error.problems);
    }
  }
  const workflows = [...loaded.values()];
  const others = byName(workflows.map(({ workflow }) => workflow));
  const isAllRead = problems.length === 0;
  for (const entry of workflows) {
    const used = [...workflowsUsedBy(entry.workflow), ...workflowsProposedBy(entry.workflow)];
    const concernsOthers = used.length > 0 || entry.workflow.triggers !== undefined;
    // A workflow that seems to be missing may be in a file whose problems are reported already.
    if (concernsOthers && (isAllRead || used.every((name) => others.has(name))))
      problems.push(
        ...located(entry, [...checkWorkflow(entry.workflow, config, { ...checks, workflows: others })]),
      );
  }
  if (problems.length > 0) throw new ProjectError(problems);
  return { config, env, unset, warnings, workflows, others };
}

function nameTaken(file: string, text: string, twin: WorkflowFile): Problem {
  const message = `The name "${twin.workflow.name}" is already used by ${twin.file}, and names match in any letter case. Rename one.`;
  return { file, line: readYaml(text).lineOf(["name"]), message };
}

async function readSettings(
  dir: string,
  realEnv: Env,
  options: LoadOptions,
): Promise<ParsedConfig & { env: Env }> {
  const names = (await entriesIn(dir)).map(({ name }) => name);
  const [file, second] = names.filter((name) => /^threadrun\.ya?ml$/i.test(name)).sort();
  if (file === undefined && !names.includes("workflows")) {
    throw fileError(
      "threadrun.yml",
      `There is no project in ${resolve(dir)}. Run "threadrun init" there, or name another folder with --dir.`,
    );
  }
  if (second !== undefined) throw fileError(second, `There is also a ${file}. Merge the two into one file.`);
  const read = async (name: string | undefined): Promise<string> =>
    name && names.includes(name) ? readText(join(dir, name), name) : "";
  const env = withDotEnv(await read(".env"), realEnv);
  return { ...parseConfig(await read(file), dir, env, { ...options, file }), env };
}
