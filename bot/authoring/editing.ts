import type { ModalView } from "@slack/types";
import { designSession, lockOf } from "../../engine/design/workflow.js";
import { lacksRole, sealOf, wayToPublish } from "../../engine/library/drafts.js";
import { textOf } from "../../engine/library/records.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { isObject } from "../../engine/workflow/json.js";
import { readYaml, withoutFence } from "../../engine/workflow/yaml.js";
import { authoringId, optionalTargetOf } from "../../views/authoring/actions.js";
import {
  designForm,
  designModal,
  fitsYamlForm,
  openSessionBlock,
  openSessionModal,
  yamlForm,
  yamlModal,
} from "../../views/authoring/forms.js";
import { actorOf, type Click, type Submission, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { asPage, inDialog, note, type Outcome } from "../reply.js";
import { start } from "../start/confirm.js";

const starter = "name: hello\ntasks:\n  greet:\n    say: Hello, ${{ run.initiator.name }}.\n";

export function listenForEdits(listeners: Listeners): void {
  const { engine, drafts } = listeners.services;

  async function editor(click: Click, isByHand: boolean): Promise<ModalView | Refusal> {
    const refusal = lacksRole(await actorOf(click), "edit a workflow", ["developer"]);
    if (refusal) return refusal;
    const hasAgent = !isByHand && engine.config.environments[0].models.default !== undefined;
    const wanted = optionalTargetOf(click.value);
    const record = wanted && (await drafts.library.record(wanted.name));
    if (!record) return hasAgent ? designModal(starter) : yamlModal(starter);

    const text = textOf(record);
    const target = { name: record.name, seal: sealOf(record) };
    if (!hasAgent) {
      const fix =
        "Add a default model to threadrun.yml for a design session, or export it from History and keep it in a file.";
      return fitsYamlForm(text)
        ? yamlModal(text, target)
        : refuse("invalid", `${record.name} is too long for Slack's text box. ${fix}`);
    }
    const session = await engine.queries.holderOf(lockOf(record.name));
    return session
      ? openSessionModal(text, target, await click.services.delivery.permalink(session))
      : designModal(text, target, record.file);
  }

  async function design(submission: Submission): Promise<Outcome> {
    const target = optionalTargetOf(submission.metadata);
    const read = submitted(submission, designForm(target));
    if (!read.ok) return read;
    const { name: typed = "", request } = read.values as { name?: string; request: string };
    const workflow = target?.name ?? typed.trim();
    const objection = !target && (await drafts.objectionToName(workflow));
    if (objection) return refuse("invalid", `The name ${objection}`, { name: objection });
    const session = await engine.queries.holderOf(lockOf(workflow));
    if (session) {
      const blocks = [openSessionBlock(workflow, await submission.services.delivery.permalink(session))];
      return { ...refuse("conflict", `A design session for ${workflow} is open.`), blocks };
    }
    return start(submission, { workflow: designSession, inputs: { workflow, request }, source: "home" });
  }

  async function save(submission: Submission): Promise<Outcome> {
    const read = submitted(submission, yamlForm);
    if (!read.ok) return read;
    const text = read.values.yaml as string;
    const target = optionalTargetOf(submission.metadata);
    const { data } = readYaml(withoutFence(text));
    const name = target?.name ?? (isObject(data) && typeof data.name === "string" ? data.name.trim() : "new");
    const objection = !target && (await drafts.objectionToName(name));
    if (objection) return refuse("invalid", `The name ${objection}`);
    const record = target && (await drafts.library.record(name));
    if (record && sealOf(record) !== target.seal) {
      return refuse(
        "invalid",
        `Someone has changed ${name} since you opened it. Copy your text, and open it again.`,
      );
    }
    const written = await drafts.write(await actorOf(submission), name, record ? textOf(record) : "", text);
    if (!written.ok) return written;
    if (!written.record.draft) return note(`${name} is as it was published.`);
    const saved = `The draft of ${name} passed the check and is saved. ${wayToPublish(written.record)}`;
    return note([saved, ...written.warnings.map((warning) => `⚠️ ${warning}`)].join("\n"));
  }

  listeners.onClick(authoringId("new"), (click) => inDialog(() => editor(click, false)));
  listeners.onClick(authoringId("edit"), (click) => inDialog(() => editor(click, false)));
  listeners.onClick(authoringId("yaml"), (click) => asPage(() => editor(click, true)));
  listeners.onSubmit(authoringId("edit"), design);
  listeners.onSubmit(authoringId("yaml"), save);
}
