// What `check` finds in a project that loads.
import { FreeText } from "../../engine/workflow/checks/free-text.js";
import { signInWarnings } from "../../engine/workflow/checks/sign-ins.js";
import { Subject } from "../../engine/workflow/checks/subject.js";
import { type Fault, type Problem, sorted } from "../../engine/workflow/document.js";
import { readYaml } from "../../engine/workflow/yaml.js";
import type { Project } from "./load.js";
import { unpricedModels } from "./unpriced.js";

export interface Findings {
  problems: Problem[];
  /** These do not fail the check. */
  warnings: Problem[];
}

export function located({ file, text }: { file: string; text: string }, faults: Fault[]): Problem[] {
  if (faults.length === 0) return [];
  const yaml = readYaml(text);
  return sorted(faults.map(({ path, message }) => ({ file, line: yaml.lineOf(path), message })));
}

export function checkOffline({ config, workflows, others }: Project): Findings {
  const warnings = workflows.flatMap((entry) =>
    located(entry, [
      ...new FreeText(new Subject(entry.workflow, config, others)).warnings(),
      ...signInWarnings(new Subject(entry.workflow, config, others)),
      ...unpricedModels(entry.workflow, config),
    ]),
  );
  return { problems: [], warnings };
}
