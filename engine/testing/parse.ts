import { type Config, environmentsFor } from "../config.js";
import { taskRuleOf } from "../rules/tasks/kinds/index.js";
import { mockKeyOf } from "../runtime/mocks.js";
import { toolsOf } from "../workflow/kinds/index.js";
import { type Fault, parseDocument, type Problem, sorted } from "../workflow/document.js";
import { takesNumber } from "../workflow/fields/number-places.js";
import { type Path, valueAt } from "../workflow/json.js";
import { user } from "../workflow/shapes.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import type { Task, Workflow } from "../workflow/types.js";
import {
  answerVerbs,
  type Expectation,
  INITIATOR,
  type Mocks,
  mocksSchema,
  type TestFile,
  testSchema,
} from "./schema.js";

export interface WorkflowTest extends Omit<TestFile, "workflow"> {
  name: string;
  file: string;
  workflow: Workflow;
  problemAt(this: void, path: Path, message: string): Problem;
}

/** Every tool that the workflow can call, and the keys of its signal and worker tasks. */
export function mockKeysOf(workflow: Workflow): string[] {
  const keysOf = (task: Task): string[] =>
    taskRuleOf(task).isMockable ? [mockKeyOf(task.id)] : toolsOf(workflow, task);
  return [...new Set([...workflow.tasks, ...workflow.finally].flatMap(keysOf))];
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
  const faults = workflow
    ? faultsIn(value, workflow, config)
    : unknown(
        "workflow",
        [[value.workflow, ["workflow"]]],
        workflows.map(({ name }) => name),
        "The project",
      );
  if (!workflow || faults.length > 0)
    return { problems: sorted(faults.map(({ path, message }) => problemAt(path, message))) };
  const name = value.name ?? file.replace(/^.*\/|\.ya?ml$/gi, "");
  return { test: { ...value, name, file, workflow, problemAt }, problems };
}

/** The mocks that a developer types for a test run. */
export function parseMocks(text: string, workflow: Workflow): { mocks?: Mocks; problems: Problem[] } {
  const { value, problems, problemAt } = parseDocument(text, "mocks", mocksSchema);
  if (!value) return { problems };
  const faults = [
    ...unknown("tool", keysIn(value, []), mockKeysOf(workflow)),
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

function faultsIn(test: TestFile, workflow: Workflow, config: Config): Fault[] {
  const tasks = [...workflow.tasks, ...workflow.finally];
  const agents = tasks.filter((task) => taskRuleOf(task).doneBy === "model");
  const expected = (expect: Expectation | undefined, path: Path): Mention[] =>
    keysIn(expect?.tasks ?? {}, [...path, "expect", "tasks"]);
  const inSteps = test.steps.flatMap((step, index) => [
    ...[...answerVerbs, "expire" as const].flatMap((verb): Mention[] =>
      step[verb] ? [[step[verb], ["steps", index, verb]]] : [],
    ),
    ...expected(step.expect, ["steps", index]),
  ]);
  const strangers = test.steps
    .flatMap(({ as, to = [] }, index) =>
      [as ?? [], to].flat().map((name): Mention => [name, ["steps", index]]),
    )
    .filter(([name]) => !user.safeParse(name).success);
  const environments = environmentsFor(config, workflow).map(({ name }) => name);
  return [
    ...unknown("environment", test.environment ? [[test.environment, ["environment"]]] : [], environments),
    ...unknown(
      "tool",
      [...keysIn(test.mocks, ["mocks"]), ...keysIn(test.risk, ["risk"])],
      mockKeysOf(workflow),
    ),
    ...unknown("person", strangers, [INITIATOR, ...Object.keys(test.people)], "The test's people list"),
    ...unknown(
      "agent task",
      keysIn(test.replies, ["replies"]),
      agents.map(({ id }) => id),
    ),
    ...unknown(
      "task",
      [...tasksInMocks(test.mocks, ["mocks"]), ...inSteps, ...expected(test.expect, [])],
      tasks.map(({ id }) => id),
    ),
  ];
}
