import { type Config, environmentsFor } from "../config.js";
import type { Proposable } from "../rules/state.js";
import { taskRuleOf } from "../rules/tasks/kinds/index.js";
import { mockKeyOf } from "../runtime/mocks.js";
import { toolsOf } from "../workflow/kinds/index.js";
import { type Fault, parseDocument, type Problem, sorted } from "../workflow/document.js";
import { takesNumber } from "../workflow/fields/number-places.js";
import { innerWorkflowsOf } from "../workflow/inner-workflows.js";
import { byName } from "../workflow/kinds/workflow.js";
import { type Path, valueAt } from "../workflow/json.js";
import { user } from "../workflow/shapes.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import {
  namesOf,
  type PlacedTask,
  placedTasksOf,
  type WholeWorkflow,
  withAnyItem,
  ANY_ITEM,
} from "../workflow/task-names.js";
import { isWildcard, wildcardFor } from "../workflow/tool-names.js";
import type { Workflow } from "../workflow/types.js";
import {
  answerVerbs,
  type Expectation,
  INITIATOR,
  type Mocks,
  mocksSchema,
  type TestFile,
  testSchema,
} from "./schema.js";

export interface WorkflowTest extends Omit<TestFile, "workflow">, WholeWorkflow {
  name: string;
  file: string;
  proposable: Proposable[];
  problemAt(this: void, path: Path, message: string): Problem;
}

const toolsIn = (tasks: PlacedTask[]): string[] => [
  ...new Set(tasks.flatMap(({ workflow, definition }) => toolsOf(workflow, definition))),
];

const namedToolsIn = (task: PlacedTask): string[] => toolsIn([task]).filter((tool) => !isWildcard(tool));

const isMockable = ({ definition }: PlacedTask): boolean => taskRuleOf(definition).isMockable === true;

/** Every tool that the workflow can call, and the keys of its signal and worker tasks. */
export function mockKeysOf(whole: WholeWorkflow): string[] {
  const keysOf = (task: PlacedTask): string[] =>
    isMockable(task) ? [mockKeyOf(task.id.replaceAll(ANY_ITEM, ""))] : namedToolsIn(task);
  return [...new Set(placedTasksOf(whole).flatMap(keysOf))];
}

/** There is a test only if there are no problems. A misspelt name is one, since it would check nothing. */
export function parseTest(
  text: string,
  file: string,
  workflows: Workflow[],
  config: Config,
): { test?: WorkflowTest; problems: Problem[] } {
  const named = (given: unknown): Workflow | undefined =>
    workflows.find(({ name }) => name.toLowerCase() === String(given).toLowerCase());
  const { value, problems, problemAt } = parseDocument(text, file, testSchema, {
    wantsNumber: (data, [section, ...path]) =>
      section === "inputs" &&
      takesNumber({ properties: named(valueAt(data, ["workflow"]))?.inputs ?? {} }, path),
  });
  if (!value) return { problems };
  const workflow = named(value.workflow);
  const refused = (faults: Fault[]): { problems: Problem[] } => ({
    problems: sorted(faults.map(({ path, message }) => problemAt(path, message))),
  });
  const names = workflows.map(({ name }) => name);
  if (!workflow) return refused(unknown("workflow", [[value.workflow, ["workflow"]]], names, "The project"));
  const innerWorkflows = innerWorkflowsOf(workflow, byName(workflows));
  if (typeof innerWorkflows === "string")
    return refused([{ path: ["workflow"], message: `"${workflow.name}" cannot start: ${innerWorkflows}` }]);
  const faults = faultsIn(value, { workflow, innerWorkflows }, config);
  if (faults.length > 0) return refused(faults);
  const name = value.name ?? file.replace(/^.*\/|\.ya?ml$/gi, "");
  return {
    test: { ...value, name, file, workflow, innerWorkflows, proposable: workflows, problemAt },
    problems,
  };
}

/** The mocks that a developer types for a test run. */
export function parseMocks(text: string, whole: WholeWorkflow): { mocks?: Mocks; problems: Problem[] } {
  const { value, problems, problemAt } = parseDocument(text, "mocks", mocksSchema);
  if (!value) return { problems };
  const faults = [
    ...unknownMocks(keysIn(value, []), whole),
    ...tasksInMocks(value, []).map(([, path]) => ({
      path,
      message: "Only a test file can limit a mock to a task. Remove task.",
    })),
  ];
  return faults.length > 0
    ? { problems: faults.map(({ path, message }) => problemAt(path, message)) }
    : { mocks: value, problems };
}

type Mention = [name: string, path: Path];

const keysIn = (map: object, path: Path): Mention[] => Object.keys(map).map((key) => [key, [...path, key]]);

function unknown(noun: string, mentions: Mention[], known: string[], owner = "The workflow"): Fault[] {
  const names = new Set(known);
  return mentions
    .filter(([name]) => !names.has(name))
    .map(([name, path]) => ({
      path,
      message: `${owner} has no ${noun} ${quoted(name)}. ${suggestion(name, known, "Remove it.")}`,
    }));
}

function tasksInMocks(mocks: Mocks, path: Path): Mention[] {
  return Object.entries(mocks).flatMap(([tool, answers]) =>
    answers.flatMap(({ task }, index): Mention[] => (task ? [[task, [...path, tool, index, "task"]]] : [])),
  );
}

/** A mention may have any index for a list, so the suggestions have 0. */
function unknownTasks(
  noun: string,
  mentions: Mention[],
  whole: WholeWorkflow,
  namesFor: (task: PlacedTask, names: string[]) => string[] = (_, names) => names,
): Fault[] {
  const known = placedTasksOf(whole).flatMap((task) =>
    namesFor(task, namesOf(task.id, whole.workflow).reverse()),
  );
  const names = new Set(known);
  const strange = mentions.filter(([name]) => name.includes(ANY_ITEM) || !names.has(withAnyItem(name)));
  return unknown(noun, strange, [...new Set(known.map((name) => name.replaceAll(ANY_ITEM, "[0]")))]);
}

function unknownMocks(mentions: Mention[], whole: WholeWorkflow): Fault[] {
  const bound = new Set(toolsIn(placedTasksOf(whole)));
  const named = mentions.filter(([tool]) => isWildcard(tool) || !bound.has(wildcardFor(tool)));
  return unknownTasks("tool", named, whole, (task, names) =>
    isMockable(task) ? names.map(mockKeyOf) : namedToolsIn(task),
  );
}

function faultsIn(test: TestFile, whole: WholeWorkflow, config: Config): Fault[] {
  const { workflow } = whole;
  const expectations: [Expectation | undefined, Path][] = [
    ...test.steps.map(({ expect }, index): [Expectation | undefined, Path] => [
      expect,
      ["steps", index, "expect"],
    ]),
    [test.expect, ["expect"]],
  ];
  const expected = (key: "tasks" | "outputs"): Mention[] =>
    expectations.flatMap(([expect, path]) => keysIn(expect?.[key] ?? {}, [...path, key]));
  const inSteps = test.steps.flatMap((step, index) =>
    [...answerVerbs, "expire" as const].flatMap((verb): Mention[] =>
      step[verb] && !test.notConnected.includes(step[verb]) ? [[step[verb], ["steps", index, verb]]] : [],
    ),
  );
  const strangers = test.steps
    .flatMap(({ as, to = [] }, index) =>
      [as ?? [], to].flat().map((name): Mention => [name, ["steps", index]]),
    )
    .concat(test.for ? [[test.for, ["for"]]] : [])
    .filter(([name]) => !user.safeParse(name).success);
  const scripted = (["replies", "repliesIfRejected"] as const).flatMap((key) => keysIn(test[key], [key]));
  const environments = environmentsFor(config, workflow).map(({ name }) => name);
  return [
    ...(test.event && (test.environment || Object.keys(test.inputs).length)
      ? [
          {
            path: ["event"],
            message: "The trigger gives the inputs and the environment. Remove them from the test.",
          },
        ]
      : []),
    ...unknown("environment", test.environment ? [[test.environment, ["environment"]]] : [], environments),
    ...unknownMocks([...keysIn(test.mocks, ["mocks"]), ...keysIn(test.risk, ["risk"])], whole),
    ...unknown("person", strangers, [INITIATOR, ...Object.keys(test.people)], "The test's people list"),
    ...unknownTasks("agent task", scripted, whole, ({ definition }, names) =>
      taskRuleOf(definition).doneBy === "model" ? names : [],
    ),
    ...unknownTasks(
      "task",
      [...tasksInMocks(test.mocks, ["mocks"]), ...inSteps, ...expected("tasks")],
      whole,
    ),
    ...unknown("output", expected("outputs"), Object.keys(workflow.outputs ?? {})),
  ];
}
