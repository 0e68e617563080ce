import type { ModalView } from "@slack/types";
import { maySeeRequests, noSuchRun } from "../../engine/rules/access.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { mayOpenThread } from "../../engine/rules/requests/rights.js";
import type { Approval, RunState } from "../../engine/rules/state.js";
import { decodeTarget, type Target } from "../../views/actions.js";
import { JOIN, REVIEW, reviewModal } from "../../views/modals/review.js";
import { context, inline } from "../../views/text.js";
import type { Interaction } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit, asPage, inDialog, note, type Outcome, type Reply } from "../reply.js";

const notAsked = refuse(
  "not_found",
  "This request is no longer yours to decide: it was reassigned, you have left its approvers, or its run was deleted.",
);

const JOINED = "You are being added to the run's private channel. It appears in your sidebar.";

export function listenForReviews(listeners: Listeners): void {
  listeners.onClick(REVIEW, (click) => {
    const target = decodeTarget(click.value);
    return target ? inDialog(() => review(click, target)) : noSuchRun;
  });
  listeners.onClick(JOIN, (click) => {
    const target = decodeTarget(click.value);
    if (!target) return noSuchRun;
    return afterCommit(async () => {
      const result = await click.services.engine.act(target.run, click.user, { type: "watch" }, click.id);
      return reviewAfter(click, target, result.ok ? note(JOINED) : result);
    });
  });
}

/** Someone who acted in Review may have no card in sight, so it shows them what came of that. */
export function reviewAfter(interaction: Interaction, target: Target, outcome: Outcome): Reply {
  if (!outcome.ok) return outcome;
  return asPage(async () => {
    // What they did is stored, whether or not Slack can be asked about them once more.
    const view = await review(interaction, target).catch(() => undefined);
    if (!view) return note(outcome.note ?? "This is recorded.");
    if ("ok" in view) return note("This is recorded. You no longer take part in this run.");
    return outcome.note ? { ...view, blocks: [context(inline(outcome.note, 500)), ...view.blocks] } : view;
  });
}

async function review({ services, user }: Interaction, target: Target): Promise<ModalView | Refusal> {
  const { engine, directory, delivery } = services;
  const state = await engine.read(target.run);
  const approval = state && latestOf(state, target.request);
  const reader = approval && (await directory.actor(user, approval.who));
  if (!reader || !maySeeRequests(state, reader)) return notAsked;
  const thread = mayOpenThread(state, reader) ? await delivery.permalink(state.id) : undefined;
  return reviewModal(state, approval, reader, thread);
}

/** An Edit makes a new request, which is the one to decide. */
function latestOf({ requests }: RunState, id: string | undefined): Approval | undefined {
  let latest: Approval | undefined;
  for (const request of requests.values())
    if (request.kind === "approval" && (latest ? request.replaces === latest.id : request.id === id))
      latest = request;
  return latest;
}
