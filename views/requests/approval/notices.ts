import { union } from "es-toolkit/array";
import type { Approval } from "../../../engine/rules/state.js";
import { waitingFor } from "../../../engine/rules/status.js";
import { adminButtons, requestButton } from "../../actions.js";
import { actions, date, inline, section } from "../../text.js";
import type { DirectNotice, Mailing } from "../view.js";

export function copies(approval: Approval, mailing: Mailing): DirectNotice[] {
  const { state, told, readers, headline, verdict } = mailing;
  const { eligible, isConfirmation, votes, outcome } = approval;
  const deciders = eligible ?? (isConfirmation ? [state.initiator.id] : []);
  const hasVoted = (user: string): boolean => votes.some(({ by }) => by.id === user);
  const undecided = outcome ? [] : deciders.filter((user) => !hasVoted(user));
  const card = mailing.card();
  const withdrawn = [
    section("➖ This approval is no longer yours to decide."),
    ...(verdict ? [section(verdict)] : []),
  ];
  const cards = union(undecided, told).map((user): DirectNotice => {
    const copy = { user, topic: "card", text: headline, blocks: card, isDue: undecided.includes(user) };
    if (!outcome && hasVoted(user))
      return { ...copy, blocks: mailing.card("✅ *You have approved this.* It waits for the others.") };
    const maySee =
      deciders.includes(user) || hasVoted(user) || outcome?.by?.id === user || readers.includes(user);
    return maySee ? copy : { ...copy, text: "No longer yours to decide", blocks: withdrawn };
  });
  const reminded = reminders(approval, undecided, headline);
  return [...cards, ...reminded, ...alerts(approval, mailing), ...lapses(approval)];
}

/** A message that is sent once and never edited. */
function once(user: string, topic: string, text: string, words: string): DirectNotice {
  return { user, topic, text, blocks: [section(words)], isDue: true, isFinal: true };
}

function reminders(approval: Approval, users: string[], headline: string): DirectNotice[] {
  const { reminders: sent, title, openedAt, deadline } = approval;
  const expiry = deadline === undefined ? "" : ` It expires ${date(deadline)}.`;
  const words = `🔔 *Reminder: ${inline(title, 300)}*\nThis approval has waited for you since ${date(openedAt)}.${expiry}`;
  return sent
    ? users.map((user) => once(user, `reminder-${sent.count}`, `Reminder. ${headline}`, words))
    : [];
}

/** That too few people are eligible to decide, or that this is over. */
function alerts({ id }: Approval, { state, due, told, admins }: Mailing): DirectNotice[] {
  const over = section("✅ This run's approval is no longer stalled.");
  const buttons = [requestButton("reassign", { run: state.id, request: id }), ...adminButtons(state)];
  return union(due, told).map((user) => {
    const alert = { user, topic: "stalled", isDue: due.includes(user) };
    if (!alert.isDue) return { ...alert, text: "No longer stalled", blocks: [over] };
    const text = "Stalled: too few approvers";
    const stall = section(`🚧 *${text}*\n${inline(waitingFor(state), 500)}`);
    return { ...alert, text, blocks: admins.includes(user) ? [stall, actions(buttons)] : [stall] };
  });
}

function lapses({ title, lapses: lapsed = [] }: Approval): DirectNotice[] {
  const text = "Your approval no longer counts";
  const words = `⚠️ *${text}: ${inline(title, 300)}*\nWhen the next vote came, you were no longer among those who may decide. If that is a mistake, ask an admin to put it right, and approve again.`;
  return lapsed.map(({ vote }, index) => once(vote.by.id, `lapsed-${index}`, text, words));
}
