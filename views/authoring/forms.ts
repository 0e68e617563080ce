import type { KnownBlock, ModalView } from "@slack/types";
import { stringify } from "yaml";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Fields, JsonObject, Workflow } from "../../engine/workflow/types.js";
import { INPUT_LIMIT, workflowForm } from "../forms/controls.js";
import { formBlocks } from "../forms/render.js";
import { longText } from "../modals/answers.js";
import { modal } from "../modals/modal.js";
import { ENVIRONMENT } from "../modals/start.js";
import { context, inline, link, section } from "../text.js";
import { authoringButton, authoringId, type Target } from "./actions.js";

const name = {
  type: "string",
  title: "Name",
  description: "One word, which people will type after the run command",
};

/** Without `target` the form is for a new workflow, and asks for its name. */
export const designForm = (target?: Target): JsonObject =>
  schemaOf({
    ...(!target && { name }),
    request: longText(target ? "What should change?" : "What should it do?"),
  });

export const yamlForm = schemaOf({ yaml: longText("YAML") });

export const fitsYamlForm = (text: string): boolean => text.length <= INPUT_LIMIT;

function byHand(text: string, target?: Target): KnownBlock[] {
  return fitsYamlForm(text)
    ? [section("You can also write it by hand.", authoringButton("yaml", target))]
    : [];
}

/** `text` is the workflow as it stands. */
export function designModal(text: string, target?: Target, file?: string): ModalView {
  const owner =
    file && `${inline(file)} owns this workflow, so you will export the draft and put it in that file.`;
  return modal({
    title: target ? `Edit ${target.name}` : "New workflow",
    callbackId: authoringId("edit"),
    metadata: stringifyJson(target),
    submit: "Start designing",
    blocks: [
      ...formBlocks(designForm(target)),
      context(
        "An agent writes the draft in a private thread that all developers share. Real runs do not change until it is published.",
      ),
      ...(owner ? [context(owner)] : []),
      ...byHand(text, target),
    ],
  });
}

export const openSessionBlock = (workflow: string, url?: string): KnownBlock =>
  section(
    `A design session for *${inline(workflow)}* is open. Say what should change in ${link(url, "its thread")}.`,
  );

export function openSessionModal(text: string, target: Target, url?: string): ModalView {
  return modal({
    title: `Edit ${target.name}`,
    blocks: [openSessionBlock(target.name, url), ...byHand(text, target)],
  });
}

export function yamlModal(text: string, target?: Target): ModalView {
  return modal({
    title: target ? `Edit ${target.name}` : "New workflow",
    callbackId: authoringId("yaml"),
    metadata: stringifyJson(target),
    submit: "Save draft",
    blocks: formBlocks(yamlForm, { yaml: text }),
  });
}

// No input's name can hold a dot.
export const MOCKS = ".mocks";

export function testForm({ inputs }: Workflow, environments: string[]): JsonObject {
  const choice = {
    type: "string",
    title: "Environment",
    enum: environments,
    default: environments[0] ?? null,
  };
  const description =
    "Give each tool a result, an error, or a list of them whose last repeats. A tool that you take out is really called: " +
    "a read at once, any other when a reviewer has confirmed that call";
  const settings: Fields = {
    ...(environments.length > 1 && { [ENVIRONMENT]: choice }),
    [MOCKS]: longText("Mocks", { description, optional: true }),
  };
  return workflowForm(schemaOf({ ...inputs, ...settings }));
}

/** `mocked` are the keys that the mocks start out with. */
export function testModal(target: Target, form: JsonObject, mocked: string[]): ModalView {
  const mocks = mocked.map((key) => stringify({ [key]: { result: {} } })).join("");
  return modal({
    title: `Test ${target.name}`,
    callbackId: authoringId("test"),
    metadata: stringifyJson(target),
    submit: "Start test run",
    blocks: [
      context(
        "Runs the draft, or the last version if there is none. It is marked as a test, and its approvers are really asked.",
      ),
      ...formBlocks(form, { [MOCKS]: mocks }),
    ],
  });
}
