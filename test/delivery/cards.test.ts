import { describe, expect, test } from "vitest";
import { acceptMessageBlocks } from "../../playground/blocks/check.js";
import { labelsOf, textOf } from "../../playground/index.js";
import { decisionBlocks } from "../../views/details/decisions.js";
import { requestCard } from "../../views/thread/request.js";
import { causes } from "../../views/thread/result.js";
import { runCard } from "../../views/thread/run-card.js";
import { showAllPages } from "../../views/thread/show-all.js";
import { admin, approver, call, review, World } from "../rules/world.js";

const initiator = { id: "U0INITIATOR", name: "Initiator" };
const hostile = `<!channel> <@U0OUTSIDER> [bank](https://example.com) ${"&<>語\n".repeat(5000)}THE-END`;
const permit = {
  task: "work",
  tool: "ops.apply",
  risk: "destructive",
  args: { target: hostile },
  editable: { target: {} },
};
const state: any = {
  id: "run",
  initiator,
  workflow: { name: "job" },
  tasks: new Map(),
  serverSessions: new Map(),
  calls: new Map([["call", permit]]),
};

const cases: [terms: object, labels: string[]][] = [
  [
    {
      kind: "approval",
      subject: "plan",
      title: hostile,
      summary: hostile,
      permits: Array(30).fill(permit),
      quorum: 1,
      votes: [],
      hasChanges: true,
    },
    ["Approve", "Reject", "Request changes", "Edit", "Reassign", "Show all"],
  ],
  [{ kind: "form", prompt: hostile }, ["Answer", "Show all"]],
  [
    { kind: "question", text: hostile, choices: ["Yes", "No"], canFinish: true },
    ["Yes", "No", "Finish run", "Show all"],
  ],
  [
    { kind: "question", text: "Which?", choices: [...Array(29).fill("Some"), "THE-END"], canFinish: true },
    [...Array(22).fill("Some"), "Answer", "Finish run", "Show all"],
  ],
  [{ kind: "presence", tools: ["ops.unlock"] }, ["Resume"]],
  [
    { kind: "elicitation", tool: "ops.unlock", question: { message: hostile, schema: {} } },
    ["Answer", "Decline", "Cancel", "Show all"],
  ],
  [
    {
      kind: "elicitation",
      tool: "ops.authorize",
      question: { message: "Sign in", url: "https://example.com/a|bank" },
    },
    ["Accept", "Decline", "Cancel"],
  ],
  [
    { kind: "recovery", call: "call", reason: hostile },
    ["It happened", "Send again", "Fail task", "Show all"],
  ],
  [{ kind: "stall", cause: "model", reason: hostile }, ["Try again", "Show all"]],
  [{ kind: "stall", cause: "passes", reason: "Out of passes" }, ["Resume"]],
  [{ kind: "budget", limit: "cost", allowed: 1, used: 2 }, ["Raise budget"]],
  [{ kind: "timer", wakeEarly: true, deadline: 1 }, ["Resume now"]],
  [{ kind: "signal", name: hostile, key: hostile }, []],
  [{ kind: "worker", pool: "coding", state: "awaiting_input", question: hostile }, ["Answer", "Show all"]],
  [{ kind: "worker", pool: "coding", state: "stale" }, ["Try again"]],
];

/** The text that Slack interprets. */
const live = (blocks: object[]) =>
  JSON.stringify(blocks, (_, node) => (["rich_text", "plain_text"].includes(node?.type) ? null : node));

describe.each(cases.map(([terms, labels]) => ({ ...terms, labels }) as any))(
  "a $kind card with $labels",
  ({ labels, ...terms }) => {
    const open = {
      id: "request",
      session: "main",
      holder: { of: "task" },
      who: { users: [initiator.id], groups: [] },
      openedAt: 0,
      ...terms,
    };
    const closed = {
      ...open,
      closedAt: 1,
      outcome: { kind: "rejected", by: { id: "U0APPROVER", name: "Approver" }, text: hostile },
    };

    test("fits Slack and stays text; once closed, it names who closed it and has no buttons", () => {
      const [before, after] = [open, closed].map((request) =>
        requestCard(state, request, { isInThread: true }),
      );
      for (const blocks of [before, after]) {
        expect(() => acceptMessageBlocks(blocks)).not.toThrow();
        expect(live(blocks)).not.toMatch(/<!channel|<@U0OUTSIDER|<https:[^>]*\|/);
        expect(textOf(blocks.filter(({ type }) => type === "markdown"))).not.toContain("](");
      }
      expect(labelsOf({ blocks: before } as any)).toEqual(labels);
      expect(labelsOf({ blocks: after } as any)).toEqual([]);
      expect(live(after)).toContain("<@U0APPROVER>");
    });

    if (!labels.includes("Show all")) return;
    test("has the rest behind Show all", () => {
      const pages = showAllPages(open, state);
      expect(textOf(pages.at(-1))).toContain("THE-END");
      for (const page of pages) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(250_000);
    });
  },
);

test("a comment's marks of style stay marks, on the card and under Decisions", () => {
  const world = new World({ tasks: { review: review({ quorum: 2 }) } });
  world.answer(approver, { type: "approve", comment: "*only* _today_, for my_db and its _id" });

  for (const blocks of [requestCard(world.state, world.open[0]), decisionBlocks(world.state)])
    expect(JSON.stringify(blocks)).toContain("“`*only* _today_, for my_db and its _id`”");
});

test.each([
  ["not my_table_name, 2 * 3 * 4", "not my_table_name, 2 * 3 * 4"],
  ["__init__ drops *.log and tmp*", "__init__ drops *.log and tmp*`"],
  ["run `make` first", "run `make` first ```"],
  ["````sh", "``\\u{60}\\u{60}sh ```"],
])("a rejection's comment %s keeps its characters in the run's result", (comment, ending) => {
  const world = new World({ tasks: { review: review() } });
  world.answer(approver, { type: "reject", comment });

  expect((causes(world.state)[0] as any).text.text.slice(-ending.length)).toBe(ending);
});

test("a run that is canceled while its write is on the way says what it waits for", () => {
  const world = new World({ tasks: { work: call("apply", { target: "a" }) } });
  world.act(admin, { type: "cancel" });

  const card = runCard(world.state, { thread: () => undefined, task: () => undefined });

  expect(textOf(card.blocks)).toMatch(
    /Running.*has asked to cancel it. It ends once the calls already sent/s,
  );
  expect(labelsOf(card as any)).toEqual(["Details"]);
});
