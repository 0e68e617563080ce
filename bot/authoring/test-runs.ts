import { lacksRole, sealOf } from "../../engine/library/drafts.js";
import type { Tools } from "../../engine/ports.js";
import { isKnown } from "../../engine/rules/calls/tool-facts.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { mockKeysOf, parseMocks } from "../../engine/testing/parse.js";
import { mocksOf, setupOf } from "../../engine/testing/setup.js";
import { innerWorkflowsOf } from "../../engine/workflow/inner-workflows.js";
import type { WholeWorkflow } from "../../engine/workflow/task-names.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { withoutFence } from "../../engine/workflow/yaml.js";
import { authoringId, targetOf } from "../../views/authoring/actions.js";
import { MOCKS, testForm, testModal } from "../../views/authoring/forms.js";
import { ENVIRONMENT } from "../../views/modals/start.js";
import { actorOf, type Interaction, type Submission, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit, inDialog, type Outcome } from "../reply.js";
import type { ReadScripts } from "../services.js";
import { start } from "../start/confirm.js";
import { environmentsOf, objectionToForm } from "../start/form.js";

interface Prepared extends WholeWorkflow {
  ok: true;
  seal: string;
  environments: string[];
  form: JsonObject;
}

export function listenForTestRuns(listeners: Listeners, tools: Tools, readScripts?: ReadScripts): void {
  const { drafts } = listeners.services;

  async function prepare(who: Interaction, name: string): Promise<Prepared | Refusal> {
    const actor = await actorOf(who);
    const found = lacksRole(actor, "start a test run", ["developer"]) ?? (await drafts.read(actor, name));
    if (!found.ok) return found;
    const checked = await drafts.check(name, found.text);
    if (!checked.ok) return checked;
    const innerWorkflows = innerWorkflowsOf(checked.workflow, checked.others);
    if (typeof innerWorkflows === "string")
      return refuse("invalid", `"${name}" cannot start: ${innerWorkflows}`);
    const environments = environmentsOf(who, checked.workflow);
    const form = testForm(checked.workflow, environments);
    return { ...checked, innerWorkflows, seal: sealOf(found.record), environments, form };
  }

  function isRead(environment: string, tool: string): boolean {
    const facts = tools.lookup(environment, tool);
    return isKnown(facts) && facts.risk === "read";
  }

  async function startTestRun(submission: Submission): Promise<Outcome> {
    const { name, seal } = targetOf(submission.metadata);
    const prepared = await prepare(submission, name);
    if (!prepared.ok) return prepared;
    if (prepared.seal !== seal)
      return refuse("closed", `${name} has changed since you opened this form. Press Test run again.`);
    const read = submitted(submission, prepared.form);
    if (!read.ok) return read;
    const { [MOCKS]: typed = "", [ENVIRONMENT]: environment, ...inputs } = read.values;
    const { mocks, problems } = parseMocks(withoutFence(typed as string), prepared);
    if (!mocks) {
      const message = problems.map((problem) => `Line ${problem.line}: ${problem.message}`).join(" ");
      return refuse("invalid", message, { [MOCKS]: message });
    }
    const workflow = { draft: prepared.workflow, test: { mocks: mocksOf(mocks) } };
    return start(submission, {
      workflow,
      inputs,
      environment: environment as string | undefined,
      source: "home",
    });
  }

  listeners.onClick(authoringId("test"), (click) =>
    inDialog(async () => {
      const { name } = targetOf(click.value);
      const prepared = await prepare(click, name);
      if (!prepared.ok) return prepared;
      const { seal, form, environments } = prepared;
      const workflow = { draft: prepared.workflow, test: { mocks: {} } };
      const objection = await objectionToForm(click, { source: "home", workflow });
      if (objection) return objection;
      const toMock = mockKeysOf(prepared).filter((key) => !isRead(environments[0] ?? "", key));
      return testModal({ name, seal }, form, toMock);
    }),
  );

  listeners.onSubmit(authoringId("test"), startTestRun);

  if (!readScripts) return;
  listeners.onClick(authoringId("play"), async (click) => {
    const { name: file } = targetOf(click.value);
    const test = (await readScripts()).tests.find((found) => found.file === file);
    if (!test) return refuse("not_found", `${file} is gone or cannot be read. "threadrun test" says why.`);
    const { inputs, environment, files } = test;
    const workflow = { draft: test.workflow, test: setupOf(test) };
    return afterCommit(() =>
      start(click, { workflow, inputs, environment, texts: files, source: "playground" }),
    );
  });
}
