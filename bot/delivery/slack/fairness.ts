// Who goes first when Slack's limits are scarce, and how much of them each may use up. Pure.
import { sortBy } from "es-toolkit/array";
import { type Priority, priorities } from "../../../views/thread/message.js";

/** What decides how soon a call to Slack gets its turn. */
export interface Precedence {
  initiator: string;
  /** A person began the work in Slack, and is looking at it. */
  isByHand?: boolean;
  /** Of the first of the run's requests to expire. */
  deadline?: number;
}

/** For work that belongs to no run. */
export const UPKEEP: Precedence = { initiator: "" };

/** The percentage of a minute's calls that may be used up. The rest is kept for what may come that matters more. */
const shares: Record<Priority, { person: number; program: number }> = {
  request: { person: 100, program: 80 },
  notice: { person: 95, program: 75 },
  result: { person: 95, program: 75 },
  closing: { person: 100, program: 90 },
  copy: { person: 80, program: 70 },
  progress: { person: 70, program: 60 },
  streaming: { person: 50, program: 40 },
};

/** A program whose initiator has made less than this part of a minute's calls is not the cause of a backlog. */
const LIGHT_USE = 0.1;
const NEAR_DEADLINE_MS = 3_600_000;

/** How many of a minute's `limit` may be used up. `used` is how many the call's initiator has had. */
export function allowanceOf(
  limit: number,
  priority: Priority,
  { isByHand }: Precedence,
  used: number,
): number {
  const { person, program } = shares[priority];
  const share = isByHand ? person : used < limit * LIGHT_USE ? (person + program) / 2 : program;
  return Math.ceil((limit * share) / 100);
}

export interface Contender {
  method: string;
  priority: Priority;
  precedence: Precedence;
  /** How many of the method's calls its initiator has had in the last minute. */
  used: number;
}

/**
 * People go before programs. Within each, what is about to expire goes first, and what can wait goes last.
 * Initiators then take turns, and each one's own calls go by priority, by deadline, and as they came.
 */
export function inTurn<One extends Contender>(contenders: One[], now: number): One[] {
  const deadlineOf = ({ precedence }: One): number => precedence.deadline ?? Infinity;
  const classOf = (one: One): number => {
    const rank = priorities.indexOf(one.priority);
    const isPressing = rank <= priorities.indexOf("notice") && deadlineOf(one) < now + NEAR_DEADLINE_MS;
    const urgency = isPressing ? 0 : rank <= priorities.indexOf("closing") ? 1 : rank;
    return (one.precedence.isByHand ? 0 : priorities.length) + urgency;
  };
  const classed = contenders.map((one) => ({
    one,
    class: classOf(one),
    rank: priorities.indexOf(one.priority),
    deadline: deadlineOf(one),
    round: one.used,
  }));
  const ahead = new Map<string, number>();
  const ordered = sortBy(classed, ["class", "rank", "deadline"]);
  for (const entry of ordered) {
    const key = `${entry.one.method} ${entry.one.precedence.initiator}`;
    const count = ahead.get(key) ?? 0;
    entry.round += count;
    ahead.set(key, count + 1);
  }
  return sortBy(ordered, ["class", "round"]).map(({ one }) => one);
}
