// Holds what the tool server, Slack and the people saw against the promises. Each rule yields its breaches.
import { takeWhile } from "es-toolkit/array";
import { type Click, type Evidence, type Run, stepIn, type Write } from "./evidence.js";

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string | undefined) {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined) groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return groups;
}

const repeated = <Item>(items: Item[], keyOf: (item: Item) => string | undefined) =>
  [...groupBy(items, keyOf)].filter(([, group]) => group.length > 1);

const distinct = <Item>(items: Item[]) => [...new Set(items)];

const outcomeOf: Record<string, string> = {
  Approve: "approved",
  Reject: "rejected",
  Answer: "answered",
  "It happened": "happened",
  "Yes, it happened": "happened",
  "No, it did not": "not_happened",
  "Send again": "resend",
  "Send anyway": "send_anyway",
  "Fail task": "failed",
  "Try again": "resumed",
};
const agentKinds = ["agent", "roaming"];
const gatedKinds = [
  "approval",
  "private",
  "quorum",
  "expiring",
  "unanswered",
  "selecting",
  "viewing",
  "list",
  "outer",
  "rechecked",
  ...agentKinds,
];
const stepsOf: Record<string, string[]> = {
  list: ["item-a", "item-b", "item-c"],
  asking: ["first", "write"],
};

function casesOf({ runs, orders, writes, visits, clicks, posts }: Evidence) {
  const ofRun = <Item extends { run?: string }>(items: Item[]) => {
    const groups = groupBy(items, ({ run }) => run);
    return (id: string) => groups.get(id) ?? [];
  };
  const [ordersOf, writesOf, clicksOf, postsOf] = [ofRun(orders), ofRun(writes), ofRun(clicks), ofRun(posts)];
  const visitsOf = ofRun(visits);
  return runs.map((run) => ({
    ...run,
    name: `${run.kind} run ${run.id}`,
    order: ordersOf(run.id)[0],
    writes: writesOf(run.id).filter(({ step }) => step !== "finally"),
    cleanups: writesOf(run.id).filter(({ step, word }) => step === "finally" && !word),
    innerCleanups: writesOf(run.id).filter(({ step, word }) => step === "finally" && word),
    visits: visitsOf(run.id),
    clicks: clicksOf(run.id),
    posts: postsOf(run.id),
    has: (outcome: string) => Object.values(run.outcomes).some(({ status }) => status === outcome),
  }));
}

type Case = ReturnType<typeof casesOf>[number];
type Rule = (cases: Case[], evidence: Evidence) => Iterable<string>;

function isKept({ request, label, user }: Click, { outcomes, kind }: Case) {
  const outcome = outcomes[request];
  // Of a quorum, only the last vote closes the request.
  if (kind === "quorum" && label === "Approve")
    return outcome !== undefined && ["approved", "rejected", "withdrawn"].includes(outcome.status);
  return outcome?.status === outcomeOf[label] && outcome?.by === user;
}

/** Whether the request ended as the click asked. An unacknowledged click may have counted too. */
const isTaken = ({ request, label }: Click, { outcomes }: Case) =>
  outcomes[request]?.status === outcomeOf[label];

/** For each request that enough of the run's approvers had approved by then, when the first of them clicked. */
function approvalTimes(run: Case, by: number) {
  const quorum = run.kind === "quorum" ? 2 : 1;
  return [...groupBy(run.clicks, ({ request }) => request).values()].flatMap((clicks) => {
    const votes = clicks.filter(
      (click) =>
        click.label === "Approve" &&
        click.at <= by &&
        isTaken(click, run) &&
        run.order?.approvers.includes(click.user),
    );
    const isRejected = clicks.some(({ label, isAcknowledged }) => label === "Reject" && isAcknowledged);
    return distinct(votes.map(({ user }) => user)).length >= quorum && !isRejected ? votes[0]!.at : [];
  });
}

/** Each write, with how often its step had been written before. */
const withRepeats = ({ writes }: Case) =>
  [...groupBy(writes, ({ step }) => step).values()].flatMap((ofStep) => [...ofStep.entries()]);

/** A cluster is selected before the gate, and so is sent again with no approval. */
const isOnSelect = ({ shown }: Click) => shown.includes("clusters.select");

/** The clicks on Send again that were about this write's step, and came before it. */
const resendsOf = (run: Case, { step, at }: Write) =>
  run.clicks.filter(
    (click) =>
      click.label === "Send again" &&
      click.at <= at &&
      isTaken(click, run) &&
      stepIn(click.shown) === step &&
      !isOnSelect(click),
  );

/**
 * The request that follows a Send again has to be an approval, unless calls run side by side.
 * A late answer to the call withdraws it.
 */
function hasSkippedApproval({ outcomes }: Case, resend: string) {
  const requests = Object.keys(outcomes);
  const next = outcomes[requests[requests.indexOf(resend) + 1] ?? ""];
  return !next || !["approved", "rejected", "expired", "withdrawn"].includes(next.status);
}

/** One loss asks once, so going on from a recovery card that speaks of it counts as Send anyway does. */
const acceptsLostSession = ({ label, shown }: Click) =>
  ["Send anyway", "Send again", "It happened"].includes(label) && /session with .* was lost/.test(shown);

function dueEnding({ kind, has, outcomes, writes, clicks }: Case): Run["status"] {
  if (kind === "cancel" || kind === "alerted") return "canceled";
  // `onFailure: ask` does not cover an error that follows an unknown outcome.
  const isInDoubt = Object.values(outcomes).at(-1)?.status === "resend";
  if (kind === "asking" && isInDoubt && !writes.some(({ step }) => step === "write")) return "failed";
  // An approval of Send again that is refused or expires only opens the recovery again.
  const gates = takeWhile(
    Object.entries(outcomes),
    ([id, { status }]) =>
      status !== "resend" || clicks.some((click) => click.request === id && isOnSelect(click)),
  );
  const gateWas = (ending: string) => gates.some(([, { status }]) => status === ending);
  if (has("failed") || (kind === "expiring" && gateWas("expired"))) return "failed";
  return gateWas("rejected") && ![...agentKinds, "worker"].includes(kind) ? "rejected" : "completed";
}

const rules = {
  *"a start makes one run"(cases, { orders, writes }) {
    const known = new Set(cases.map(({ id }) => id));
    for (const { run } of orders) if (!known.has(run)) yield `run ${run} was acknowledged and is gone`;
    for (const { run } of writes) if (!known.has(run)) yield `run ${run} wrote and is gone`;
    for (const [label, runs] of repeated(cases, (run) => run.label))
      yield `${label} made ${runs.length} runs`;
  },

  *"no acknowledged decision is lost"(cases, { words, cancels }) {
    const wordsOf = groupBy(words, (word) => ("run" in word ? word.run : undefined));
    for (const run of cases) {
      for (const click of run.clicks)
        if (click.isAcknowledged && !isKept(click, run))
          yield `${run.name}: ${click.user} pressed ${click.label} on ${click.request}, to no effect`;
      for (const { from, word } of wordsOf.get(run.id) ?? [])
        if (!run.writes.length || run.writes.some((write) => write.word !== word))
          yield `${run.name} did not go on with ${word}, from a ${from}`;
      if (cancels.includes(run.id) && run.status !== "canceled")
        yield `${run.name} outlived its cancellation`;
    }
  },

  *"no write is unapproved"(cases) {
    for (const run of cases) {
      if (run.writes.some(({ step }) => step === "late")) yield `${run.name} wrote after its cancellation`;
      if (!gatedKinds.includes(run.kind)) continue;
      for (const [repeats, write] of withRepeats(run)) {
        const approvals = approvalTimes(run, write.at);
        const resends = resendsOf(run, write);
        const renewed = approvals.filter((time) => time >= (resends[0]?.at ?? Infinity));
        if (!approvals.length) yield `${run.name} wrote without approval`;
        else if (renewed.length < repeats) yield `${run.name} wrote again without a new approval`;
        // The first sending may never have arrived, so the count of writes does not show this.
        else if (run.kind !== "list" && resends.some(({ request }) => hasSkippedApproval(run, request)))
          yield `${run.name} did not ask its approvers after Send again`;
      }
    }
  },

  *"a worker acts once for each approval"(cases, { uses }) {
    for (const run of cases.filter(({ kind }) => kind === "worker")) {
      const own = uses.filter((use) => use.run === run.id);
      if (own.some(({ at }, earlier) => approvalTimes(run, at).length <= earlier))
        yield `${run.name}: its worker acted without an approval of its own`;
      if (run.status === "completed" && !own.length && !run.has("rejected"))
        yield `${run.name}: its worker never got to act`;
    }
  },

  *"no write is repeated unasked"(cases) {
    for (const run of cases) {
      for (const [repeats, write] of withRepeats(run)) {
        if (repeats > distinct(resendsOf(run, write).map(({ request }) => request)).length)
          yield `${run.name} wrote ${repeats + 1} times`;
      }
    }
  },

  *"a write keeps its idempotency key"(_cases, { writes }) {
    const keyed = writes.filter(({ key }) => key);
    for (const [target, sent] of groupBy(keyed, ({ run, step }) => `${run}/${step}`))
      if (distinct(sent.map(({ key }) => key)).length > 1) yield `${target} changed its key`;
    for (const [key, sent] of groupBy(keyed, ({ key }) => key))
      if (distinct(sent.map(({ run, step }) => `${run}/${step}`)).length > 1) yield `${key} was used twice`;
  },

  *"nothing is sent on stale evidence"(cases) {
    for (const run of cases.filter(({ kind, writes }) => kind === "rechecked" && writes.length)) {
      const isSeen = run.clicks.some(
        (click) => click.label === "Approve" && isTaken(click, run) && click.shown.includes("write/new"),
      );
      if (!isSeen || run.writes.some(({ word }) => word !== "new")) yield `${run.name} missed the change`;
    }
  },

  *"a write lands where its run pointed it"(cases) {
    for (const run of cases) {
      const own = `cluster-${run.label}`;
      for (const { tool, cluster, at } of run.visits) {
        if (tool !== "clear") continue;
        const clicks = run.clicks.filter((click) => click.at <= at && isTaken(click, run));
        if (
          !clicks.some(
            ({ label, shown }) => label === "Approve" && shown.match(/cluster-start-\d+/)?.[0] === own,
          )
        )
          yield `${run.name} wrote, and no approver had seen ${own}`;
        // Even then it may land only in a fresh session, and never on what another run chose.
        if (cluster !== own && !(cluster === "default" && clicks.some(acceptsLostSession)))
          yield `${run.name} cleared ${cluster}`;
      }
    }
  },

  *"a session belongs to one run"(_cases, { visits }) {
    for (const [session, calls] of groupBy(visits, (visit) => visit.session)) {
      const runs = distinct(calls.map(({ run }) => run));
      if (runs.length > 1) yield `${runs.join(" and ")} shared session ${session}`;
    }
  },

  *"every run ends as decided, or says what it waits for"(cases) {
    for (const run of cases) {
      const { name, kind, status, waitingFor, posts } = run;
      if (kind === "unanswered") {
        const hasCard = posts.some(({ isOpen, thread }) => isOpen && thread);
        if (status !== "awaiting_approval" || !waitingFor || !hasCard) yield `${name} does not show its wait`;
      } else if (!run.isFinished) yield `${name} is stuck as ${status}: ${waitingFor}`;
      else if (status !== dueEnding(run)) yield `${name} ended ${status}, not ${dueEnding(run)}`;
      else if (status === "completed" && !run.writes.length && !run.has("rejected"))
        yield `${name} completed without its write`;
      else if (status === "completed") {
        for (const due of stepsOf[kind] ?? [])
          if (!run.writes.some(({ step }) => step === due)) yield `${name} completed without ${due}`;
      }
    }
  },

  *"finally runs after every ending"(cases) {
    for (const { name, kind, isFinished, writes, cleanups, innerCleanups } of cases) {
      if (isFinished && !cleanups.length) yield `${name} never cleaned up`;
      if (isFinished && kind === "outer" && writes.length && !innerCleanups.length)
        yield `${name} never cleaned up after its inner workflow`;
    }
  },

  *"no card is posted twice"(_cases, { posts }) {
    const placeOf = (channel: string) => (channel.startsWith("D") ? channel : "its channel");
    for (const [card] of repeated(posts, (p) => p.card && `${p.card} of ${p.run} in ${placeOf(p.channel)}`))
      yield `the card ${card}`;
    for (const [key] of repeated(posts, (p) => p.thread && `${p.channel}/${p.thread}: ${p.content}`))
      yield `the reply in ${key.slice(0, 200)}`;
  },

  *"Slack catches up"(cases) {
    for (const { name, isFinished, posts } of cases) {
      for (const card of isFinished ? ["root", "result"] : ["root"])
        if (!posts.some((post) => post.card === card)) yield `${name} has no ${card} message`;
      for (const { card, isOpen, channel } of posts)
        if (isFinished && isOpen) yield `${name} is over, and ${card} in ${channel} still has its buttons`;
    }
  },

  *"a private run stays private"(cases, { privateMembers, admin }) {
    const secret = cases.filter(({ kind }) => kind === "private");
    const made = Object.keys(privateMembers).length;
    if (made > secret.length) yield `${made} channels were made for ${secret.length} runs`;
    for (const { name, posts, order } of secret) {
      const entitled = order ? [order.initiator, ...order.approvers] : [];
      for (const channel of distinct(posts.map((post) => post.channel))) {
        const readers = channel.startsWith("D") ? [`U${channel.slice(1)}`] : privateMembers[channel];
        const isToAdmin = channel === `D${admin.slice(1)}`;
        if (!isToAdmin && !readers?.every((reader) => entitled.includes(reader)))
          yield `${name} shows in ${channel}`;
      }
    }
  },

  *"a lock is never held twice"(cases) {
    const holders = cases.filter(({ kind, writes }) => ["lock", "queue"].includes(kind) && writes.length);
    for (const [key, runs] of groupBy(holders, ({ order }) => order?.key)) {
      const inTurn = runs.toSorted((one, other) => one.writes[0]!.at - other.writes[0]!.at);
      for (const [index, next] of inTurn.slice(1).entries()) {
        const { id, cleanups } = inTurn[index]!;
        if (next.writes[0]!.at < (cleanups[0]?.at ?? Infinity)) yield `${id} and ${next.id} both held ${key}`;
      }
    }
  },

  *"a queue keeps its order"(cases) {
    const queued = cases.filter(({ kind, order, writes }) => kind === "queue" && order && writes.length);
    for (const runs of groupBy(queued, ({ order }) => order!.key).values()) {
      for (const first of runs)
        for (const later of runs.filter(({ order }) => order!.sentAt > first.order!.at))
          if (later.writes[0]!.at < first.writes[0]!.at) yield `${later.name} overtook ${first.name}`;
    }
  },

  *"a signal is consumed once"(cases, { words }) {
    for (const signal of words) {
      if (signal.from !== "signal") continue;
      const hearers = cases.filter(({ writes }) => writes.some(({ word }) => word === signal.word));
      if (
        hearers.length !== Number(signal.isAllowed) ||
        hearers.some(({ order }) => order?.key !== signal.key)
      )
        yield `${signal.word} was heard by [${hearers.map(({ id }) => id).join()}]`;
    }
  },

  *"no event is lost"(cases, { alerts }) {
    const runs = groupBy(cases, ({ alerted, label }) => alerted && label);
    for (const { label, repeats } of alerts) {
      const taken = runs.get(label)?.[0]?.alerted?.repeats;
      if (taken === undefined) yield `${label} started no run`;
      else if (taken !== repeats) yield `${label} repeated ${repeats} times, and its run took ${taken}`;
      runs.delete(label);
    }
    for (const label of runs.keys()) yield `${label} started a run that it should not have`;
  },

  *"a key has one live run"(cases, { alerts }) {
    const lives = new Map(cases.map(({ label, alerted }) => [label, alerted]));
    for (const ofKey of groupBy(alerts, ({ key }) => key).values()) {
      for (const [index, { label }] of ofKey.slice(1).entries()) {
        const [last, next] = [lives.get(ofKey[index]!.label), lives.get(label)];
        if (last && next && next.from < last.until) yield `${label} started before the last run had ended`;
      }
    }
  },

  *"a schedule fires once"(cases, { schedule: { from, until, period } }) {
    const fires = cases
      .flatMap(({ schedule }) => schedule ?? [])
      .sort((one, other) => one.dueAt - other.dueAt);
    const time = (at: number) => new Date(at).toISOString();
    for (const [index, { dueAt, isLate }] of fires.entries()) {
      const before = fires[index - 1]?.dueAt;
      if (dueAt === before) yield `it fired twice for ${time(dueAt)}`;
      if (dueAt - (before ?? from) > period && !isLate) yield `it skipped a time before ${time(dueAt)}`;
    }
    if (until - (fires.at(-1)?.dueAt ?? from) > 2 * period) yield `it stopped firing before ${time(until)}`;
  },

  "nothing else goes wrong": (_cases, { mishaps }) => mishaps,
} satisfies Record<string, Rule>;

export type RuleName = keyof typeof rules;

export function check(evidence: Evidence) {
  const cases = casesOf(evidence);
  return Object.entries<Rule>(rules).map(([rule, breachesOf]) => ({
    rule: rule as RuleName,
    breaches: [...breachesOf(cases, evidence)],
  }));
}
