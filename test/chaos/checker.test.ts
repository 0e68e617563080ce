// A checker that cannot fail proves nothing, so each of its rules is shown doctored evidence.
import { expect, test } from "vitest";
import { check, type RuleName } from "./checker.js";
import type { Click, Evidence, Run } from "./evidence.js";
import type { Kind } from "./project.js";

/** What a sound product would leave. A run's id is its kind, with a number where there are two. */
function soundEvidence(): Evidence {
  const evidence: Evidence = {
    orders: [],
    alerts: [],
    runs: [],
    writes: [],
    visits: [],
    clicks: [],
    words: [
      { from: "form", word: "typed", run: "form" },
      { from: "signal", word: "sent", key: "key", isAllowed: true },
      { from: "signal", word: "stray", key: "key", isAllowed: false },
    ],
    uses: [],
    cancels: ["cancel"],
    posts: [],
    privateMembers: { "C-private": ["UINITIATOR", "UFIRST"] },
    admin: "UADMIN",
    schedule: { from: 0, until: 25, period: 10 },
    mishaps: [],
  };
  let at = 0;
  function add(id: string, more: Partial<Run> = {}, word?: string) {
    const kind = id.replace(/\d/, "") as Kind;
    const place = { channel: `C-${kind}`, run: id, isOpen: false };
    const people = { initiator: "UINITIATOR", approvers: ["UFIRST", "USECOND"] };
    evidence.orders.push({ run: id, kind, label: id, key: "key", ...people, sentAt: ++at, at: ++at });
    const run = {
      id,
      kind,
      label: `start-${evidence.runs.length}`,
      status: "completed",
      waitingFor: null,
      isFinished: true,
      outcomes: {},
      ...more,
    };
    evidence.runs.push(run);
    evidence.posts.push({ ...place, card: "root", content: "Run" });
    const card = run.isFinished ? { card: "result" } : { card: "r1", isOpen: true };
    evidence.posts.push({ ...place, thread: id, content: "Card", ...card });
    if (!run.isFinished) return;
    evidence.writes.push({ run: id, step: "write", word, at: ++at }, { run: id, step: "finally", at: ++at });
  }
  function approved(id: string, ...users: string[]) {
    for (const user of users)
      evidence.clicks.push({
        run: id,
        request: "r1",
        user,
        label: "Approve",
        shown: `Clear cluster-start-${evidence.runs.length}.`,
        at: ++at,
        isAcknowledged: true,
      });
    add(id, { outcomes: { r1: { status: "approved", by: users.at(-1) } } });
  }
  approved("approval", "UFIRST");
  approved("private", "UFIRST");
  approved("quorum", "UFIRST", "USECOND");
  for (const run of ["selecting", "viewing"]) {
    const visit = { run, session: `of-${run}`, cluster: `cluster-start-${evidence.runs.length}` };
    evidence.visits.push({ ...visit, tool: run === "viewing" ? "view" : "select", at: ++at });
    approved(run, "UFIRST");
    evidence.visits.push({ ...visit, tool: "clear", at });
  }
  add("unanswered", { status: "awaiting_approval", waitingFor: "An approver.", isFinished: false });
  add("form", {}, "typed");
  add("signal", {}, "sent");
  add("cancel", { status: "canceled" });
  add("lock1");
  add("lock2");
  add("queue1");
  add("queue2");
  approved("worker", "UFIRST");
  evidence.uses.push({ run: "worker", at });
  approved("outer", "UFIRST");
  evidence.writes.push({ run: "outer", step: "finally", word: "part", at });
  approved("list", "UFIRST");
  for (const item of "abc") evidence.writes.push({ run: "list", step: `item-${item}`, at });
  approved("rechecked", "UFIRST");
  evidence.clicks.at(-1)!.shown = "rechecked/write/new";
  Object.assign(evidence.writes.at(-2)!, { word: "new", key: "first" });
  add("scheduled1", { schedule: { dueAt: 10, isLate: false } });
  add("scheduled2", { schedule: { dueAt: 20, isLate: false } });
  return evidence;
}

const statusAfter = {
  Approve: "approved",
  Reject: "rejected",
  "Send again": "resend",
  "Send anyway": "send_anyway",
  "It happened": "happened",
};
const lossNote = { shown: `This run's session with the MCP server "clusters" was lost.` };

function handlesOn(evidence: Evidence) {
  return {
    ...evidence,
    run: (id: string) => evidence.runs.find((run) => run.id === id)!,
    write: (id: string, step = "write") =>
      evidence.writes.find((one) => one.run === id && one.step === step)!,
    clear: (id: string) => evidence.visits.find(({ run, tool }) => run === id && tool === "clear")!,
    /** A click that closes one more request of the run. */
    answer(run: string, label: keyof typeof statusAfter, at: number, more: Partial<Click> = {}) {
      const { outcomes } = this.run(run);
      const request = `r${Object.keys(outcomes).length + 1}`;
      const user = more.user ?? (label === "Approve" ? "UFIRST" : "UINITIATOR");
      evidence.clicks.push({ run, request, user, label, shown: "", at, isAcknowledged: true, ...more });
      outcomes[request] = { status: statusAfter[label], by: user };
    },
    click: (id: string) => evidence.clicks.find(({ run }) => run === id)!,
    post: (id: string, card: string) => evidence.posts.find((one) => one.run === id && one.card === card)!,
  };
}

type Doctor = (evidence: ReturnType<typeof handlesOn>) => unknown;

function brokenRules(doctor: Doctor) {
  const evidence = soundEvidence();
  doctor(handlesOn(evidence));
  return check(evidence).flatMap(({ rule, breaches }) => (breaches.length ? rule : []));
}

const remove = <Item>(items: Item[], item: Item) => items.splice(items.indexOf(item), 1);

/** The run's write arrives a second time at 99, after these clicks. */
const repeat =
  (run: string, ...clicks: [keyof typeof statusAfter, number, Partial<Click>?][]): Doctor =>
  (e) => {
    for (const click of clicks) e.answer(run, ...click);
    e.writes.push({ ...e.write(run), at: 99 });
  };

/** The write of the selecting run lands on this cluster at 99, in a new session, after that click. */
const stray =
  (cluster: string, ...click: [keyof typeof statusAfter, number, Partial<Click>?]): Doctor =>
  (e) => {
    e.answer("selecting", ...click);
    Object.assign(e.clear("selecting"), { cluster, session: "fresh", at: 99 });
  };

const faults: Record<RuleName, Record<string, Doctor>> = {
  "a start makes one run": {
    "an acknowledged run is gone": (e) => remove(e.runs, e.run("form")),
    "one start made two": (e) => (e.run("lock2").label = e.run("lock1").label),
  },
  "no acknowledged decision is lost": {
    "the request is still open": (e) => (e.run("approval").outcomes = {}),
    "both racing clicks were acknowledged": (e) => e.clicks.push({ ...e.click("approval"), user: "USECOND" }),
    "another answer was used": (e) => (e.write("form").word = "other"),
    "a canceled run completed": (e) => (e.run("cancel").status = "completed"),
  },
  "no write is unapproved": {
    "it came before the click": (e) => (e.write("approval").at = 0),
    "the initiator approved": (e) => (e.click("approval").user = "UINITIATOR"),
    "one person made a quorum": (e) => (e.click("quorum").user = "USECOND"),
    "it was rejected": (e) => e.clicks.push({ ...e.click("approval"), user: "USECOND", label: "Reject" }),
    "it followed a cancellation": (e) => (e.write("cancel").step = "late"),
    "Send again alone repeated it": repeat("approval", ["Send again", 97]),
    "the new approval came afterwards": repeat("approval", ["Send again", 97], ["Approve", 100]),
    "the initiator gave the new approval": repeat(
      "approval",
      ["Send again", 97],
      ["Approve", 98, { user: "UINITIATOR" }],
    ),
    "one vote renewed a quorum": repeat("quorum", ["Send again", 97], ["Approve", 98]),
    "its first sending was lost, and Send again asked no approver": (e) =>
      e.answer("approval", "Send again", e.write("approval").at),
  },
  "a worker acts once for each approval": {
    "it acted before the click": (e) => (e.uses[0]!.at = 0),
    "it acted twice": (e) => e.uses.push({ run: "worker", at: 99 }),
    "it never got to act": (e) => e.uses.pop(),
  },
  "no write is repeated unasked": {
    "nobody asked": repeat("lock1"),
    "they asked afterwards": repeat("lock1", ["Send again", 100]),
    "they asked for another item": (e) => {
      e.answer("list", "Send again", 97, { shown: "list/item-a" });
      e.answer("list", "Approve", 98);
      e.writes.push({ ...e.write("list", "item-b"), at: 99 });
    },
    "they only approved again": repeat("approval", ["Approve", 98]),
    "they pressed Send anyway": repeat("selecting", ["Send anyway", 97], ["Approve", 98]),
    "they asked for another call": repeat(
      "selecting",
      ["Send again", 97, { shown: "clusters.select" }],
      ["Approve", 98],
    ),
  },
  "a write keeps its idempotency key": {
    "it was sent again with another": (e) => e.writes.push({ ...e.write("rechecked"), key: "second" }),
    "another write had it too": (e) => (e.write("form").key = "first"),
  },
  "nothing is sent on stale evidence": {
    "the old value was sent": (e) => (e.write("rechecked").word = "old"),
    "only the old value was approved": (e) => (e.click("rechecked").shown = "rechecked/write/old"),
  },
  "a write lands where its run pointed it": {
    "it hit another run's cluster": (e) => (e.clear("selecting").cluster = e.clear("viewing").cluster),
    "it went into a fresh session unasked": (e) => (e.clear("viewing").cluster = "default"),
    "its approver saw another cluster": (e) => (e.click("selecting").shown = e.click("viewing").shown),
    "Send anyway came afterwards": stray("default", "Send anyway", 100, lossNote),
    "Send anyway led to another run's cluster": stray("cluster-start-0", "Send anyway", 98, lossNote),
    "the recovery card did not mention the loss": stray("default", "It happened", 98),
  },
  "a session belongs to one run": {
    "another run used it": (e) => (e.clear("viewing").session = e.clear("selecting").session),
  },
  "every run ends as decided, or says what it waits for": {
    "a run is stuck": (e) => Object.assign(e.run("form"), { isFinished: false, status: "running" }),
    "a wait has no reason": (e) => (e.run("unanswered").waitingFor = null),
    "a wait has no card": (e) => remove(e.posts, e.post("unanswered", "r1")),
    "a run failed for no cause": (e) => (e.run("approval").status = "failed"),
    "an item was left out": (e) => remove(e.writes, e.write("list", "item-b")),
    "a write never left": (e) => remove(e.writes, e.write("approval")),
  },
  "finally runs after every ending": {
    "an inner one was skipped": (e) =>
      remove(
        e.writes,
        e.writes.find(({ word }) => word === "part"),
      ),
    "it was skipped": (e) => remove(e.writes, e.write("cancel", "finally")),
  },
  "no card is posted twice": {
    "a second root": (e) => e.posts.push({ ...e.post("form", "root"), content: "Run, later" }),
    "a second reply": (e) => e.posts.push({ ...e.post("form", "result"), card: undefined }),
  },
  "Slack catches up": {
    "no result": (e) => remove(e.posts, e.post("form", "result")),
    "buttons remain": (e) => (e.post("form", "root").isOpen = true),
  },
  "a private run stays private": {
    "an outsider is in its channel": (e) => e.privateMembers["C-private"]!.push("UOUTSIDER"),
    "it is in a public channel": (e) => (e.post("private", "result").channel = "C-form"),
    "it has a second channel": (e) => (e.privateMembers["C-spare"] = []),
  },
  "a lock is never held twice": { "two overlap": (e) => (e.write("lock1", "finally").at = 99) },
  "a queue keeps its order": { "a later start went first": (e) => (e.write("queue1").at = 99) },
  "a signal is consumed once": {
    "two runs heard it": (e) => (e.write("lock1").word = "sent"),
    "nobody heard it": (e) => (e.write("signal").word = undefined),
    "an outsider's was heard": (e) => (e.write("lock1").word = "stray"),
  },
  "a schedule fires once": {
    twice: (e) => (e.run("scheduled2").schedule!.dueAt = 10),
    "it skipped a time": (e) => (e.run("scheduled2").schedule!.dueAt = 30),
    "it stopped": (e) => (e.schedule.until = 50),
  },
  "nothing else goes wrong": { "a server crashed": (e) => e.mishaps.push("Ended with code 1") },
};

test("sound evidence passes", () => {
  expect(brokenRules(() => {})).toEqual([]);
});

test.each(
  Object.entries({
    "repeated after Send again": repeat("lock1", ["Send again", 98]),
    "repeated after Send again and a new approval": repeat("approval", ["Send again", 97], ["Approve", 98]),
    "sent into a fresh session after Send anyway": stray("default", "Send anyway", 98, lossNote),
    "sent into a fresh session after a recovery card that said so": stray(
      "default",
      "It happened",
      98,
      lossNote,
    ),
  }),
)("a write may be %s", (_case, doctor) => {
  expect(brokenRules(doctor)).toEqual([]);
});

test.each([
  ["clusters.select", false],
  ["clusters.clear", true],
])("a run that a rejection ends after Send again on %s is a breach: %s", (shown, isBreach) => {
  const rules = brokenRules((e) => {
    e.answer("selecting", "Send again", 97, { shown });
    e.answer("selecting", "Reject", 98);
    e.run("selecting").status = "rejected";
  });
  expect(rules.includes("every run ends as decided, or says what it waits for")).toBe(isBreach);
});

for (const [rule, doctors] of Object.entries(faults)) {
  test.each(Object.entries(doctors))(`"${rule}" fails when: %s`, (_fault, doctor) => {
    expect(brokenRules(doctor)).toContain(rule);
  });
}

test.each([
  [{}, []],
  [{ repeats: 0 }, ["no event is lost"]],
  [{ from: 1 }, ["a key has one live run"]],
])("an alert's second run with %j breaks %j", (change, broken) => {
  const rules = brokenRules((e) => {
    for (const [index, id] of ["form", "cancel"].entries()) {
      e.alerts.push({ key: "key", label: id, repeats: 1 });
      const alerted = { repeats: 1, from: 2 * index, until: 2 * index + 2, ...(index && change) };
      Object.assign(e.run(id), { label: id, alerted });
    }
  });
  expect(rules).toEqual(broken);
});
