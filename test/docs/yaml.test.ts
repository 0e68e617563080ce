// Each YAML sample goes through the code that would read it if it were pasted into a project.
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseMocks, parseTest } from "../../engine/testing/parse.js";
import { textReport } from "../../engine/testing/report.js";
import { runTest } from "../../engine/testing/run.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { workflowSchema } from "../../engine/workflow/schema.js";
import { configSchema } from "../../src/project/config-schema.js";
import { parseConfig } from "../../src/project/config.js";
import { writeFolder } from "../support/folder.js";
import { config } from "../workflow/support.js";
import { lacks, shell } from "./outside.js";
import { isProjectFile, read, samplesIn } from "./pages.js";

const isForPrometheus = ({ title }: { title: string }) => title.startsWith("docs/reference/monitoring.md");
const yaml = samplesIn("yaml").filter((one) => !isForPrometheus(one) && !isProjectFile(one));
const sample = (start: string) => yaml.find(({ text }) => text.startsWith(start))!.text;

/** What a fragment may take for granted. */
const surroundings = {
  name: "sample",
  inputs: Object.fromEntries(
    ["service", "commit", "package"].map((name) => [name, { type: "string", default: "api" }]),
  ),
  tasks: { review: { approval: { approvers: { groups: ["sre"] } } } },
};

function checked(text: string) {
  const { workflow, problems } = parseWorkflow(text, "sample.yml", config, { knowledge: ["runbooks"] });
  expect(problems).toEqual([]);
  return workflow!;
}

function reportOf(text: string) {
  const [, file] = /^# (\S+)/.exec(text)!;
  const { test: parsed, problems } = parseTest(
    text,
    file!,
    [checked(sample(`name: ${parse(text).workflow}`))],
    config,
  );
  expect(problems).toEqual([]);
  return textReport([{ file: file!, name: parsed!.name, duration: 4, ...runTest(parsed!, config) }]);
}

const hasOnly = (data: object, keys: object) => Object.keys(data).every((key) => key in keys);

/** The first kind that claims a sample checks it. */
const kinds: Record<string, { is(data: any, text: string): boolean; check(data: any, text: string): void }> =
  {
    "an editor's hint": {
      is: (data, text) => data === null && text.startsWith("# yaml-language-server:"),
      check: (_, text) =>
        expect(JSON.parse(read(text.split("$schema=../")[1]!))).toHaveProperty("properties"),
    },
    "a CI job": {
      is: (data) => "jobs" in data,
      check({ jobs }) {
        for (const option of jobs.release.steps[0].run.match(/--\w+/g))
          expect(read("src/cli.ts")).toContain(`"${option}`);
      },
    },
    // test/third-party gives it to a real Alertmanager.
    "Alertmanager's config": {
      is: (data) => "receivers" in data,
      check: ({ receivers }) => expect(receivers[0].webhook_configs[0].url).toMatch(/\/hooks\/alerts$/),
    },
    "an agent's tools": {
      is: Array.isArray,
      check(tools) {
        const work = { needs: ["review"], agent: { prompt: "Work.", tools } };
        checked(stringify({ ...surroundings, tasks: { ...surroundings.tasks, work } }));
      },
    },
    "a workflow": {
      is: (data) => "name" in data && "tasks" in data,
      check: (_, text) => void checked(text),
    },
    "a workflow test": {
      is: (data) => "workflow" in data,
      check: (_, text) => expect(reportOf(text)).toContain("1 passed, 0 failed"),
    },
    "a config": {
      is: (data, text) => hasOnly(data, configSchema.shape) && !text.startsWith("# a workflow"),
      check(_, text) {
        const env = Object.fromEntries(
          [...text.matchAll(/env\.(\w+)/g)].map(([, name]) => [name, `value-of-${name}`]),
        );
        expect(parseConfig(text, ".", env).problems).toEqual([]);
      },
    },
    "part of a workflow": {
      is: (data) => hasOnly(data, workflowSchema.shape),
      check: (part) => void checked(stringify({ ...surroundings, ...part })),
    },
    "a test run's mocks": {
      is: (data) => Object.keys(data).every((key) => /^(ops\.|task:)/.test(key)),
      check(_, text) {
        const deploy = parse(sample("name: deploy"));
        deploy.tasks.built = { signal: { name: "build" } };
        expect(parseMocks(text, { workflow: checked(stringify(deploy)) }).problems).toEqual([]);
      },
    },
  };

test.each(yaml.map(({ title, text }) => [title, text]))("%s", (_, text) => {
  const data = parse(text);
  const kind = Object.values(kinds).find((one) => one.is(data, text));
  expect(kind, `It is none of: ${Object.keys(kinds).join(", ")}.`).toBeDefined();
  kind!.check(data, text);
});

test.each(samplesIn("json"))("$title is an MCP client's settings", ({ text }) => {
  expect(parseConfig(text, ".", {}).config).toBeDefined();
});

test.skipIf(lacks("promtool"))("Prometheus takes the scrape job and the alerts", async () => {
  const files = samplesIn("yaml")
    .filter(isForPrometheus)
    .map(({ text }) => [/^# (\S+)/.exec(text)![1], text]);
  const dir = writeFolder({ ...Object.fromEntries(files), "threadrun-token": "token" });

  expect(await shell("promtool check config prometheus.yml", dir)).toMatch(/SUCCESS: [1-9] rules found/);
  expect(files).toHaveLength(2);
});
