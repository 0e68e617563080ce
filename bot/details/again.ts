// Try again and Follow up.
import type { ModalView } from "@slack/types";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import type { RunState } from "../../engine/rules/state.js";
import { checkInputs, filesNamedIn, schemaOf } from "../../engine/workflow/fields/fields.js";
import { formatDuration } from "../../engine/workflow/time.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { decodeTarget, runActionId } from "../../views/actions.js";
import {
  againDialogs,
  followUpFields,
  followUpView,
  messageField,
  retryView,
  timeField,
} from "../../views/details/again.js";
import { workflowForm } from "../../views/forms/controls.js";
import { date, section } from "../../views/text.js";
import { type Interaction, readableRun, type Submission, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { inDialog, note, type Outcome } from "../reply.js";
import { start } from "../start/confirm.js";
import type { ScheduledFollowUps } from "./follow-ups.js";
import { type Found, linkedRequest, successorOf } from "./linked.js";

// Slack's picker has no seconds, so the present minute is already in the past.
const SAME_MINUTE = 60_000;

export function listenForLinkedStarts(listeners: Listeners, later: ScheduledFollowUps): void {
  const onOpen = (action: "retry" | "follow_up", view: (found: Found) => ModalView): void =>
    listeners.onClick(runActionId(action), (click) =>
      inDialog(async () => {
        const found = await find(click, decodeTarget(click.value)?.run);
        if ("ok" in found) return found;
        const request = await linkedRequest(click.services, found, { kind: action, inputs: {} });
        return (await click.services.engine.foreseeStart(found.actor, request)) ?? view(found);
      }),
    );
  onOpen("retry", (found) => retryView(found.state, found.today, changedInputs(found)));
  onOpen("follow_up", (found) => followUpView(found.state, found.today, followUpSchema(found)));
  listeners.onSubmit(againDialogs.retry, retry);
  listeners.onSubmit(againDialogs.follow_up, (submission) => followUp(submission, later));
}

async function find(interaction: Interaction, run?: string): Promise<Found | Refusal> {
  const read = await readableRun(interaction, run);
  if ("ok" in read) return read;
  const today = await successorOf(interaction.services, read.state, read.actor);
  return "ok" in today ? today : { ...read, today };
}

/** The form to fill in, if today's version does not take the old inputs. */
function changedInputs({ state, today }: Found): JsonObject | undefined {
  const fields = today.workflow.inputs;
  return checkInputs(fields, state.inputs).ok ? undefined : workflowForm(schemaOf(fields));
}

const followUpSchema = ({ today }: Found): JsonObject =>
  workflowForm(schemaOf({ ...followUpFields, ...today.workflow.inputs }));

async function retry(submission: Submission): Promise<Outcome> {
  const found = await find(submission, submission.metadata);
  if ("ok" in found) return found;
  const schema = changedInputs(found);
  const typed = schema && submitted(submission, schema);
  if (typed && !typed.ok) return typed;
  const inputs = typed?.values ?? found.state.inputs;
  return start(submission, await linkedRequest(submission.services, found, { kind: "retry", inputs }));
}

async function followUp(submission: Submission, later: ScheduledFollowUps): Promise<Outcome> {
  const found = await find(submission, submission.metadata);
  if ("ok" in found) return found;
  const typed = submitted(submission, followUpSchema(found));
  if (!typed.ok) return typed;
  const { state, actor } = found;
  const { [messageField]: message, [timeField]: time, ...inputs } = typed.values;
  const wish = { inputs, message: message as string | undefined };
  const dueAt = typeof time === "string" ? Date.parse(time) : Date.now();
  const objection = objectionToTime(dueAt, state, submission.services.engine.config.limits.retention);
  if (objection) return refuse("invalid", objection, { [timeField]: objection });
  if (dueAt <= Date.now())
    return start(submission, await linkedRequest(submission.services, found, { kind: "follow_up", ...wish }));
  if (filesNamedIn(found.today.workflow.inputs, inputs).length > 0) {
    const reason = "A follow-up with an upload cannot be put off. Leave this empty to start now.";
    return refuse("invalid", reason, { [timeField]: reason });
  }
  await later.add(submission.id, { run: state.id, user: actor.id, dueAt }, wish);
  const when = section(`Your follow-up starts ${date(dueAt)}. You can call it off in the run's *Details*.`);
  return note("Your follow-up is scheduled.", [when]);
}

function objectionToTime(
  dueAt: number,
  { finishedAt = 0 }: RunState,
  retention = Infinity,
): string | undefined {
  if (dueAt < Date.now() - SAME_MINUTE)
    return "That time has passed. Choose a later one, or leave it empty to start now.";
  if (dueAt < finishedAt + retention) return undefined;
  return `Runs are deleted ${formatDuration(retention)} after they finish, so this one would be gone by then. Choose an earlier time.`;
}
