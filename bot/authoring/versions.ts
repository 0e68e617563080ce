import { differenceOf } from "../../engine/workflow/difference.js";
import { type Changed, sealOf, wayToPublish } from "../../engine/library/drafts.js";
import type { WorkflowRecord } from "../../engine/library/records.js";
import { refuse } from "../../engine/rules/commands.js";
import { type Actor, holdersOf } from "../../engine/rules/people.js";
import { listed } from "../../engine/workflow/suggest.js";
import { type AuthoringAction, authoringId, type Target, targetOf } from "../../views/authoring/actions.js";
import { historyModal, versionModal } from "../../views/authoring/history.js";
import { reviewModal, reviewRequest } from "../../views/authoring/review.js";
import { actorOf, type Click, type Interaction } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit, asPage, inDialog, note, type Outcome } from "../reply.js";

const VERSIONS_PER_PAGE = 20;

type Change = (actor: Actor, target: Target) => Promise<Changed>;

export function listenForVersions(listeners: Listeners): void {
  const { drafts, directory, logger } = listeners.services;
  const { library } = drafts;

  /** The person's roles are read afresh, as for any decision. */
  async function change(
    who: Interaction,
    target: Target,
    make: Change,
    done: (record: WorkflowRecord) => string,
  ): Promise<Outcome> {
    const actor = (await directory.actor(who.user, holdersOf("reviewer"))) ?? (await actorOf(who));
    const changed = await make(actor, target);
    if (!changed.ok) return changed;
    const text = done(changed.record);
    logger.info({ user: who.user, workflow: target.name }, text);
    return note(text);
  }

  function onChange(action: AuthoringAction, make: Change, done: (record: WorkflowRecord) => string): void {
    listeners.onClick(authoringId(action), (click) =>
      afterCommit(() => change(click, targetOf(click.value), make, done)),
    );
  }

  listeners.onClick(authoringId("publish"), (click) =>
    inDialog(async () => {
      const review = await drafts.review(await actorOf(click), targetOf(click.value).name);
      return review.ok ? reviewModal(review) : review;
    }),
  );

  listeners.onSubmit(authoringId("publish"), (submission) =>
    change(
      submission,
      targetOf(submission.metadata),
      (actor, { name, seal = "" }) => drafts.publish(actor, name, seal),
      ({ name, latest }) =>
        `Published ${name} v${latest?.number}. New runs use it; runs under way keep their version.`,
    ),
  );

  onChange(
    "restore",
    (actor, { name, version = 0, seal = "" }) => drafts.restore(actor, name, version, seal),
    (record) =>
      record.draft
        ? `That version is now the draft of ${record.name}. ${wayToPublish(record)}`
        : `${record.name} is as it was last published.`,
  );
  onChange(
    "discard",
    (actor, { name, seal = "" }) => drafts.discard(actor, name, seal),
    ({ name }) => `Discarded the draft of ${name}.`,
  );
  onChange(
    "deactivate",
    (actor, { name }) => drafts.deactivate(actor, name),
    ({ name }) => `Deactivated ${name}. Runs under way go on, and Publish brings it back.`,
  );

  listeners.onClick(authoringId("history"), (click) =>
    asPage(async () => {
      const { name, version } = targetOf(click.value);
      const viewer = await actorOf(click);
      const found = await drafts.read(viewer, name);
      if (!found.ok) return found;
      const versions = await library.history(name, VERSIONS_PER_PAGE, version);
      return historyModal(found.record, versions, viewer, sealOf(found.record));
    }),
  );

  listeners.onClick(authoringId("version"), (click) =>
    asPage(async () => {
      const { name, version } = targetOf(click.value);
      const found = await drafts.read(await actorOf(click), name);
      if (!found.ok) return found;
      const [shown, before] = await library.history(name, 2, version);
      if (!shown) return refuse("not_found", `${name} has no such version. Open History again.`);
      const difference = before && differenceOf(before.text, shown.text);
      return versionModal(found.record, shown, difference, sealOf(found.record));
    }),
  );

  listeners.onClick(authoringId("ask"), (click) => inDialog(() => askForReview(click)));
  listeners.onClick(authoringId("export"), (click) => inDialog(() => sendFile(click)));
}

async function sendFile(click: Click): Promise<Outcome> {
  const { drafts, slack } = click.services;
  const { name, version } = targetOf(click.value);
  const found = await drafts.read(await actorOf(click), name);
  if (!found.ok) return found;
  const content = version ? (await drafts.library.version(name, version))?.text : found.text;
  if (!content) return refuse("not_found", `${name} has no such version. Open History again.`);
  const client = slack.prompt;
  const filename = found.record.file?.split("/").at(-1) ?? `${found.record.name}.yml`;
  const { channel } = await client.conversations.open({ users: click.user });
  await client.files.uploadV2({ channel_id: channel?.id, filename, content });
  return note(`${filename} is in your direct messages from this app.`);
}

async function askForReview(click: Click): Promise<Outcome> {
  const { slack, directory, drafts } = click.services;
  const review = await drafts.review(await actorOf(click), targetOf(click.value).name);
  if (!review.ok) return review;
  const reviewers = (await directory.members(holdersOf("reviewer"))).filter(({ id }) => id !== click.user);
  if (reviewers.length === 0) {
    return refuse(
      "invalid",
      "Nobody else holds the reviewer role. An admin grants it under roles in threadrun.yml.",
    );
  }
  const request = reviewRequest(click.user, review);
  for (const { id: channel } of reviewers) await slack.prompt.chat.postMessage({ ...request, channel });
  return note(`Asked ${listed(reviewers.map(({ name }) => name))} to review ${review.record.name}.`);
}
