import { union } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { hasCrowd } from "../../../engine/rules/requests/crowds.js";
import type { Approval, RunState } from "../../../engine/rules/state.js";
import { waitingFor } from "../../../engine/rules/status.js";
import { adminButtons, requestButton } from "../../actions.js";
import { lines } from "../../layout.js";
import { actions, date, inline, listOf, mention, section } from "../../text.js";
import type { DirectNotice, Mailing } from "../view.js";

export const VOTED = "✅ *You have approved this.* It waits for the others.";
const RELIEVED = "➖ This approval is no longer yours to decide.";

const decidersOf = ({ initiator }: RunState, { eligible, isConfirmation }: Approval): string[] =>
  eligible ?? (isConfirmation ? [initiator.id] : []);

const hasVoted = ({ votes }: Approval, user: string): boolean => votes.some(({ by }) => by.id === user);

const undecidedOf = (state: RunState, approval: Approval): string[] =>
  approval.outcome ? [] : decidersOf(state, approval).filter((user) => !hasVoted(approval, user));

const reliefsOf = ({ reliefs = [] }: Approval, user: string): NonNullable<Approval["reliefs"]> =>
  reliefs.filter((relief) => relief.user === user);

/** An edit notifies nobody, so someone who is asked again gets a new message. */
const topicOf = (kind: string, round: number): string => (round === 0 ? kind : `${kind}-${round}`);

/** The short notices that are due, where the approvers are too many for copies. */
export function reviewsDue(
  state: RunState,
  approval: Approval,
): { user: string; topic: string; copy: string; isReminder: boolean }[] {
  const { reminders: sent } = approval;
  if (!hasCrowd(approval)) return [];
  return undecidedOf(state, approval).map((user) => {
    const round = reliefsOf(approval, user).length;
    const topic = `${topicOf("review", round)}${sent ? `-reminder-${sent.count}` : ""}`;
    return { user, topic, copy: topicOf("card", round), isReminder: sent !== undefined };
  });
}

export function copies(approval: Approval, mailing: Mailing): DirectNotice[] {
  const { state, told, readers, headline } = mailing;
  const { outcome } = approval;
  const deciders = decidersOf(state, approval);
  const undecided = undecidedOf(state, approval);
  const due = hasCrowd(approval) ? [] : undecided;
  const card = mailing.card();
  const messages = union(due, told).flatMap((user): DirectNotice[] => {
    const reliefs = reliefsOf(approval, user);
    const maySee =
      deciders.includes(user) ||
      hasVoted(approval, user) ||
      outcome?.by?.id === user ||
      readers.includes(user);
    const isOutside = !maySee && state.audience === "participants";
    const blocks = !outcome && hasVoted(approval, user) ? mailing.card(VOTED) : card;
    const copy = { user, topic: topicOf("card", reliefs.length), text: headline, blocks };
    const earlier = reliefs.map(({ reassignment }, round) => {
      const isLast = round === reliefs.length - 1 && !deciders.includes(user);
      const content = isLast && maySee ? copy : relieved(approval, reassignment, mailing, !isLast);
      return { ...content, user, topic: topicOf("card", round), isDue: false };
    });
    const reminded = reminders(approval, user, mailing, undecided.includes(user));
    const present = maySee ? [{ ...copy, isDue: due.includes(user) }] : [];
    return [...earlier, ...present, ...reminded].map((message) => ({ ...message, isOutside }));
  });
  return [...messages, ...alerts(approval, mailing), ...lapses(state, approval)];
}

/** The copy of someone who was taken off it. It has nothing of the run in it. */
function relieved(
  { reassignments = [] }: Approval,
  index: number | undefined,
  { verdict }: Mailing,
  isAskedAgain: boolean,
): Pick<DirectNotice, "text" | "blocks"> {
  const { by, to = [], at = 0 } = reassignments[index ?? -1] ?? {};
  const words = lines(
    isAskedAgain ? "➖ This copy is out of date. You were asked again, in a newer message." : RELIEVED,
    by && `${mention(by)} reassigned it to ${listOf(to.map(mention), 5)}  ·  ${date(at)}`,
  );
  return {
    text: by ? `Reassigned by ${by.name}` : "No longer yours to decide",
    blocks: [section(words), ...(verdict ? [section(verdict)] : [])],
  };
}

function reminders(approval: Approval, user: string, mailing: Mailing, isAwaited: boolean): DirectNotice[] {
  const { reminders: { count = 0 } = {}, title, openedAt, deadline } = approval;
  const topic = (number: number): string => `reminder-${number}`;
  if (!isAwaited) {
    const standing = hasVoted(approval, user) ? VOTED : RELIEVED;
    const blocks = [section(lines(`*${inline(title, 300)}*`, mailing.verdict ?? standing))];
    const text = mailing.verdict ? mailing.headline : "No longer waits for you";
    return range(1, count + 1).map((number) => ({ user, topic: topic(number), text, blocks, isDue: false }));
  }
  if (count === 0 || hasCrowd(approval)) return [];
  const expiry = deadline === undefined ? "" : ` It expires ${date(deadline)}.`;
  const words = `🔔 *Reminder: ${inline(title, 300)}*\nThis approval has waited since ${date(openedAt)}.${expiry}`;
  const text = `Reminder. ${mailing.headline}`;
  return [{ user, topic: topic(count), text, blocks: [section(words)], isDue: true }];
}

/** That too few people are eligible to decide, or that this is over. */
function alerts({ id }: Approval, { state, due, told, admins }: Mailing): DirectNotice[] {
  const over = section("✅ This run's approval is no longer stalled.");
  const buttons = [requestButton("reassign", { run: state.id, request: id }), ...adminButtons(state)];
  return union(due, told).map((user) => {
    const alert = { user, topic: "stalled", isDue: due.includes(user) };
    if (!alert.isDue) return { ...alert, text: "No longer stalled", blocks: [over] };
    const text = "Stalled: too few approvers";
    const stall = section(`🚧 *${text}*\n${inline(waitingFor(state), 1000)}`);
    return { ...alert, text, blocks: admins.includes(user) ? [stall, actions(buttons)] : [stall] };
  });
}

function lapses({ audience }: RunState, { title, lapses: lapsed = [] }: Approval): DirectNotice[] {
  const text = "Your approval no longer counts";
  const words = `⚠️ *${text}: ${inline(title, 300)}*\nWhen the next vote came, you were no longer among those who may decide. If that is a mistake, ask an admin to put it right, and approve again.`;
  const notice = { text, blocks: [section(words)], isDue: true, isFinal: true };
  const isOutside = audience === "participants";
  return lapsed.map(({ vote }, at) => ({ ...notice, user: vote.by.id, topic: `lapsed-${at}`, isOutside }));
}
