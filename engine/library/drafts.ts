import { createHash } from "node:crypto";
import { difference } from "es-toolkit/array";
import { knowledgeBasesIn } from "../agent/knowledge.js";
import type { Config } from "../config.js";
import { catalogueOf, liveFaults, liveWarnings, type ToolLister } from "../design/live-check.js";
import { type Refusal, refuse } from "../rules/commands.js";
import { type Actor, isAmong, only, personOf } from "../rules/people.js";
import { formatProblem } from "../workflow/document.js";
import { describeTrigger, eventTriggersOf, userOf } from "../workflow/event-triggers.js";
import { type Exposure, exposureOf } from "../workflow/exposure.js";
import { stringifyJson } from "../workflow/json-text.js";
import { workflowsUsedBy } from "../workflow/kinds/index.js";
import { byName, type Workflows } from "../workflow/kinds/workflow.js";
import { checkWorkflow, parseWorkflow } from "../workflow/parse.js";
import { workflowSchema } from "../workflow/schema.js";
import type { Role, Workflow } from "../workflow/types.js";
import { type Difference, differenceOf } from "../workflow/difference.js";
import { readYaml, withoutFence } from "../workflow/yaml.js";
import { tidy, withVersion, type WorkflowLibrary } from "./library.js";
import { keyOf, textOf, type WorkflowRecord } from "./records.js";

/** Small enough that a reviewer can be shown all of it in one dialog. */
const MOST_DRAFT_CHARACTERS = 40_000;

export type Changed = { ok: true; record: WorkflowRecord } | Refusal;

interface Passed {
  ok: true;
  workflow: Workflow;
  others: Workflows;
}

/** With what the servers said that refuses nothing, such as that one did not answer. */
type PassedOnline = Passed & { warnings: string[] };

/** What a reviewer is shown. */
export interface Review {
  ok: true;
  record: WorkflowRecord;
  text: string;
  workflow: Workflow;
  difference: Difference;
  exposure: Exposure;
  warnings: string[];
  seal: string;
  /** Why this person cannot publish it. */
  objection?: string;
}

const authors: Role[] = ["developer", "reviewer"];

export function lacksRole(actor: Actor, deed: string, roles = authors): Refusal | undefined {
  if (roles.some((role) => actor.roles.includes(role))) return undefined;
  return refuse(
    "forbidden",
    `Only a ${roles.join(" or a ")} can ${deed}. An admin grants that under roles in threadrun.yml.`,
  );
}

/** Stands for the draft and the version that it was compared with, so that a click acts only on what was seen. */
export const sealOf = (record: WorkflowRecord): string =>
  createHash("sha256")
    .update(stringifyJson([record.latest?.number, record.draft?.text]))
    .digest("base64url");

const moved = (name: string): Refusal =>
  refuse("conflict", `${name} has changed since you were shown it. Open it again.`);

const ownedBy = ({ name, file }: WorkflowRecord): string => `${name} is published from ${file}`;

/** How the draft comes to run. */
export const wayToPublish = (record: WorkflowRecord): string =>
  record.file
    ? `${ownedBy(record)}, never from Slack. Export the draft, and put it in that file.`
    : "It runs once it is published.";

/** What developers and reviewers do to workflows. */
export class Drafts {
  constructor(
    readonly library: WorkflowLibrary,
    readonly config: Config,
    private readonly tools: ToolLister,
  ) {}

  /** The checks of `threadrun check`. */
  async check(name: string, text: string): Promise<Passed | Refusal> {
    const others = byName((await this.library.active()).map(({ workflow }) => workflow));
    const knowledge = await knowledgeBasesIn(this.config.dir);
    const { workflow, problems } = parseWorkflow(text, `${name}.yml`, this.config, {
      knowledge,
      workflows: others,
    });
    if (!workflow) return refuse("invalid", problems.map(formatProblem).join("\n"));
    if (keyOf(workflow.name) === keyOf(name)) return { ok: true, workflow, others };
    return refuse(
      "invalid",
      `This is the draft of ${name}, so it must say "name: ${name}". For another name, use New workflow.`,
    );
  }

  /** The checks of `threadrun check --online`. */
  private async checkOnline(name: string, text: string): Promise<PassedOnline | Refusal> {
    const checked = await this.check(name, text);
    if (!checked.ok) return checked;
    const subject = [checked.workflow, this.config, catalogueOf(this.tools), checked.others] as const;
    const faults = await liveFaults(...subject);
    const yaml = readYaml(text);
    const problems = [...faults, ...(await liveWarnings(...subject))].map(({ path, message }) =>
      formatProblem({ file: `${name}.yml`, line: yaml.lineOf(path), message }),
    );
    return faults.every(({ isUnchecked }) => isUnchecked)
      ? { ...checked, warnings: problems }
      : refuse("invalid", problems.join("\n"));
  }

  /** The draft, else the last version. */
  async read(
    actor: Actor,
    name: string,
  ): Promise<{ ok: true; record: WorkflowRecord; text: string } | Refusal> {
    const refusal = lacksRole(actor, "see a workflow's source");
    if (refusal) return refusal;
    const record = await this.library.record(name);
    const text = record && textOf(record);
    if (!text) return refuse("not_found", `Nothing is written for ${name} yet. Use Edit to write a draft.`);
    return { ok: true, record, text };
  }

  /** Why a new workflow cannot have this name. */
  async objectionToName(name: string): Promise<string | undefined> {
    const misspelt = workflowSchema.shape.name.safeParse(name).error?.issues[0]?.message;
    const record = misspelt ? undefined : await this.library.record(name);
    return record && textOf(record)
      ? `is taken. Choose another name, or use Edit on ${record.name}.`
      : misspelt;
  }

  /** Saves a text that passes the checks, unless someone has changed `base`, the text that it was made from. */
  async write(
    by: Actor,
    name: string,
    base: string,
    written: string,
  ): Promise<(PassedOnline & { record: WorkflowRecord }) | Refusal> {
    const refusal = lacksRole(by, "edit a workflow", ["developer"]);
    if (refusal) return refusal;
    if (written.length > MOST_DRAFT_CHARACTERS) {
      return refuse(
        "invalid",
        `A draft holds at most ${MOST_DRAFT_CHARACTERS} characters. Keep a larger workflow in a file.`,
      );
    }
    const typed = `${tidy(withoutFence(written)).trimEnd()}\n`;
    const checked = await this.checkOnline(name, typed);
    if (!checked.ok) return checked;
    const text = typed.replace(/^\n+/, "");
    const changed = await this.library.change(name, (record) =>
      [base, text].includes(textOf(record)) ? withDraft(record, text, by) : moved(name),
    );
    return changed.ok ? { ...checked, ...changed } : changed;
  }

  async review(actor: Actor, name: string): Promise<Review | Refusal> {
    const found = await this.read(actor, name);
    if (!found.ok) return found;
    const { record, text } = found;
    if (!record.draft && record.isActive) {
      return refuse(
        "closed",
        `${record.name} has no unpublished changes: it is at v${record.latest?.number}.`,
      );
    }
    const checked = await this.checkOnline(name, text);
    if (!checked.ok) return checked;
    const { workflow, others, warnings } = checked;
    return {
      ...found,
      workflow,
      warnings,
      difference: differenceOf(record.latest?.text ?? "", text),
      exposure: exposureOf(workflow, this.config, others),
      seal: sealOf(record),
      objection:
        objectionTo(this.config, actor, record, workflow, text) ?? harmToUsers(workflow, others, this.config),
    };
  }

  /** `seal` is that of the review which the reviewer saw. */
  async publish(reviewer: Actor, name: string, seal: string): Promise<Changed> {
    const review = await this.review(reviewer, name);
    if (!review.ok) return review;
    if (review.seal !== seal) return moved(name);
    if (review.objection) return refuse("forbidden", review.objection);
    return this.library.change(
      name,
      (record) =>
        record.revision === review.record.revision
          ? withVersion(record, review.text, review.workflow, personOf(reviewer))
          : moved(name),
      { by: reviewer.id },
    );
  }

  async restore(by: Actor, name: string, number: number, seal: string): Promise<Changed> {
    const refusal = lacksRole(by, "restore a version");
    if (refusal) return refusal;
    const version = await this.library.version(name, number);
    if (!version) return refuse("not_found", `${name} has no v${number}. Open History to see its versions.`);
    return this.library.change(
      name,
      (record) => (sealOf(record) === seal ? withDraft(record, version.text, by) : moved(name)),
      { by: by.id, restored: number },
    );
  }

  async discard(by: Actor, name: string, seal: string): Promise<Changed> {
    return (
      lacksRole(by, "discard a draft") ??
      this.library.change(name, (record) =>
        sealOf(record) === seal ? { ...record, draft: undefined } : moved(name),
      )
    );
  }

  async deactivate(by: Actor, name: string): Promise<Changed> {
    return (
      lacksRole(by, "deactivate a workflow", ["reviewer", "admin"]) ??
      this.library.change(
        name,
        (record) => {
          if (record.file)
            return refuse("forbidden", `${ownedBy(record)}. Remove that file to deactivate it.`);
          return record.isActive
            ? { ...record, isActive: false }
            : refuse("closed", `${name} is not active.`);
        },
        { by: by.id },
      )
    );
  }
}

function withDraft(record: WorkflowRecord, text: string, by: Actor): WorkflowRecord {
  const isPublished = text.trimEnd() === record.latest?.text.trimEnd();
  const draft = isPublished ? undefined : { text, at: Date.now(), by: personOf(by) };
  return { ...record, draft };
}

/** What publishing `workflow` would break in the active workflows that use it, directly or not. */
function harmToUsers(workflow: Workflow, active: Workflows, config: Config): string | undefined {
  const after = byName([...active.values(), workflow]);
  const faultsIn = (user: Workflow, workflows: Workflows): string[] =>
    [...checkWorkflow(user, config, { workflows })].map(({ message }) => `${user.name}: ${message}`);
  const users = [...after.values()].filter((user) => user !== workflow && workflowsUsedBy(user).length > 0);
  const broken = users.flatMap((user) => difference(faultsIn(user, after), faultsIn(user, active)));
  if (broken.length === 0) return undefined;
  return `It would break a workflow that uses it. Change this draft, or that workflow first.\n${broken.slice(0, 5).join("\n")}`;
}

function objectionTo(
  config: Config,
  actor: Actor,
  record: WorkflowRecord,
  workflow: Workflow,
  text: string,
): string | undefined {
  if (record.file) return wayToPublish(record);
  if (text.length > MOST_DRAFT_CHARACTERS)
    return "It is too long to review in Slack. Export it, and publish it as a file.";
  const unfit = lacksRole(actor, "publish a workflow", ["reviewer"]);
  if (unfit) return unfit.message;
  const lent = eventTriggersOf(workflow).find((one) => !isAmong(actor, only(userOf(one, config.webhooks))));
  if (lent)
    return (
      `Runs from ${describeTrigger(lent)} have the rights of ${userOf(lent, config.webhooks)}, and a trigger can run only as the reviewer who publishes it. ` +
      "Leave the publishing to that person, or publish it as a file."
    );
  const borrowed = workflow.schedules.find(({ as }) => !isAmong(actor, only(as)));
  return (
    borrowed &&
    `The schedule "${borrowed.cron}" runs as ${borrowed.as}, and a schedule can run only as the reviewer who publishes it. ` +
      `Have it changed to "as: ${actor.id}", or leave the publishing to that person.`
  );
}
