// Every role tries every action by every route. A refusal must be said in private and change nothing.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  type Block,
  labelsOf,
  type Message,
  type Person,
  textOf,
  type View,
} from "../../playground/index.js";
import { runButton } from "../../views/actions.js";
import { actions as actionsBlock } from "../../views/text.js";
import { requestCard } from "../../views/thread/request.js";
import { use } from "../support/model.js";
import { startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";
import { post, rootOf, startApart, stateOf, told } from "./support.js";

const roles = [
  "initiator",
  "approver",
  "member",
  "listed",
  "admin",
  "outsider",
  "guest",
  "external",
] as const;
type Role = (typeof roles)[number];
const idOf = (role: Role) => `U0${role.toUpperCase()}`;

const participants: Role[] = ["initiator", "approver", "listed"];
const readers: Role[] = [...participants, "admin"];
const managers: Role[] = ["initiator", "admin"];

/** Each run also waits for an approval, so that the approver takes part in all of them. */
const review = { approval: { approvers: { groups: ["sre"] } } };
const around = (tasks: object, more = {}) => ({
  participants: { users: [idOf("listed")] },
  tasks: { aside: review, ...tasks },
  ...more,
});
const workflows = {
  approval: {
    participants: { users: [idOf("listed")] },
    tasks: {
      plan: { say: "The plan." },
      review: { needs: ["plan"], approval: { ...review.approval, changes: "plan", editable: ["amount"] } },
      change: {
        needs: ["review"],
        call: { tool: "ops.apply", with: { target: "long ".repeat(3000), amount: 1 } },
      },
    },
  },
  form: around({ ask: { form: { fields: { count: { type: "integer" } } } } }),
  timer: around({ hold: { wait: { for: "1h", wakeEarly: true } } }),
  question: around({ work: { agent: { prompt: "Ask." } } }),
  budget: around(
    { work: { agent: { prompt: "Look up.", tools: ["ops.lookup"] } } },
    { limits: { tokens: 1 } },
  ),
  recovery: around({ write: { call: { tool: "ops.slow", with: { target: "db" } }, timeout: "0.2s" } }),
  presence: around({ open: { call: { tool: "ops.unlock", with: { target: "vault" }, elicits: true } } }),
};

interface Action {
  label: string;
  workflow: keyof typeof workflows;
  allowed: Role[];
  /** What is entered in its dialog, by label. */
  form?: Record<string, string | number>;
}

const actions: Action[] = [
  { label: "Approve", workflow: "approval", allowed: ["approver"] },
  {
    label: "Reject",
    workflow: "approval",
    allowed: ["approver"],
    form: { Comment: "No" },
  },
  {
    label: "Request changes",
    workflow: "approval",
    allowed: ["approver"],
    form: { Comment: "Again" },
  },
  { label: "Edit", workflow: "approval", allowed: ["approver"], form: { amount: 2 } },
  {
    label: "Reassign",
    workflow: "approval",
    allowed: ["approver", "admin"],
    form: { "New approver": "U0SECONDAPPROVER" },
  },
  { label: "Cancel run", workflow: "approval", allowed: managers },
  { label: "Answer", workflow: "form", allowed: ["initiator"], form: { count: 1 } },
  { label: "Resume now", workflow: "timer", allowed: ["initiator"] },
  { label: "Resume", workflow: "presence", allowed: ["initiator"] },
  { label: "East", workflow: "question", allowed: participants },
  {
    label: "Raise budget",
    workflow: "budget",
    allowed: ["admin"],
    form: { "New limit, in tokens": 1e6 },
  },
  { label: "It happened", workflow: "recovery", allowed: managers },
  { label: "Send again", workflow: "recovery", allowed: managers },
  { label: "Fail task", workflow: "recovery", allowed: managers },
];

let product: TestProduct;
let anyReply: Message;
const directMessages = new Map<Person, Message>();
const as = (role: Role) => product.slack.as(idOf(role));

beforeAll(async () => {
  product = await startTestProduct({
    workflows,
    model: ({ text }) =>
      text.includes("Look up.") && !text.includes("healthy")
        ? use("ops__lookup", { target: "db" })
        : use("ask", { question: "Where?", choices: ["East"] }),
    config: {
      roles: {
        admin: { users: [idOf("admin")] },
        approver: { users: [idOf("approver"), idOf("initiator"), "U0SECONDAPPROVER"] },
      },
      api: { tokens: roles.map((role) => ({ user: idOf(role), token: tokenOf(idOf(role)) })) },
    },
  });
  for (const name of ["member", "listed"]) product.slack.addPerson(name);
  product.slack.channel("operations").members.push(idOf("external"));
  await product.slack.setGroup("sre", ["approver", "member", "initiator", "guest", "external"]);
  anyReply = await as("admin").reply(await as("admin").say("A thread"), "A reply");
  for (const role of roles) directMessages.set(as(role), await as(role).dm("help"));
});
afterAll(() => product.stop());

/** The ids of all whose acts the run's log records. */
async function actors(run: string, after: number): Promise<Role[]> {
  const events = (await product.engine.commits(run, after)).flatMap((commit) => commit.events);
  return roles.filter((role) =>
    new RegExp(`"(by|from)":\\{"id":"${idOf(role)}"`).test(JSON.stringify(events)),
  );
}

/** Those for whom `attempt` went through. Each who may gets a run of their own; the others share one. */
async function whoSucceeds<Prepared>(
  { workflow, allowed }: Pick<Action, "workflow" | "allowed">,
  prepare: (run: string) => Promise<Prepared>,
  attempt: (role: Role, prepared: Prepared, run: string) => Promise<unknown>,
): Promise<Role[]> {
  const groups = [roles.filter((role) => !allowed.includes(role)), ...allowed.map((role) => [role])];
  const runs = await Promise.all(groups.map(() => startApart(product, workflow)));
  const succeeded: Role[] = [];
  for (const [index, group] of groups.entries()) {
    const run = runs[index]!;
    const prepared = await prepare(run);
    const { position } = await stateOf(product, run);
    for (const role of group) await attempt(role, prepared, run);
    succeeded.push(...(await actors(run, position)));
  }
  return succeeded;
}

/**
 * The run's buttons as the views draw them, once they include `label`. Waiting for Slack's copies would take
 * a second a card, and this way anyone can hold a copy, as someone does who has lost a role.
 */
function buttonsOf(run: string, label: string) {
  return until(async () => {
    const state = await stateOf(product, run);
    const cards = [...state.openRequests].map((request) => requestCard(state, request));
    const blocks = [...cards, [actionsBlock([runButton("cancel", { run })])]] as Block[][];
    return blocks.findLast((card) => labelsOf({ blocks: card }).includes(label));
  });
}

const routes: Record<string, (person: Person, blocks: Block[]) => Message | View> = {
  "the thread": (_, blocks) => ({ ...anyReply, blocks }),
  "a direct message": (person, blocks) => ({ ...directMessages.get(person)!, blocks }),
  "App Home": (_, blocks) => ({ id: "V0HOME", type: "home", blocks }) as View,
};

test("writing in the thread", async () => {
  const waiting = async (run: string) => (await buttonsOf(run, "East"), rootOf(product, run));
  const write = (role: Role, root: Message) => as(role).reply(root, "West");
  expect(await whoSucceeds({ workflow: "question", allowed: participants }, waiting, write)).toEqual(
    participants,
  );
});

describe.each(actions)("$label", (action) => {
  const { label, allowed, form } = action;

  test.each(Object.entries(routes))("from %s", async (_, surface) => {
    const click = async (role: Role, blocks: Block[]) => {
      const person = as(role);
      const press = () => person.click(label, surface(person, blocks));
      if (allowed.includes(role)) return press().then(() => form && person.submit(form));
      expect(await told(person, press)).toMatch(/\w/);
      expect(person.modal()?.submit, `a form for ${role}`).toBeUndefined();
    };
    expect(await whoSucceeds(action, (run) => buttonsOf(run, label), click)).toEqual(allowed);
  });

  if (!form) return;
  test("from a dialog that was opened by someone who may", async () => {
    const opened = async (run: string) => {
      const person = as(allowed[0]!);
      await person.click(label, { ...anyReply, blocks: await buttonsOf(run, label) });
      return person.waitForModal();
    };
    const submit = async (role: Role, view: View) => {
      const reply = await submitAs(as(role), view, form);
      expect(reply.response_action).toBe(allowed.includes(role) ? "clear" : "update");
    };
    expect(await whoSucceeds(action, opened, submit)).toEqual(allowed);
  });
});

async function submitAs(person: Person, view: View, form: NonNullable<Action["form"]>): Promise<any> {
  const values = view.blocks.flatMap((block) => {
    const value = form[textOf(block.label)];
    return value ? [[block.block_id, { value: { value: String(value), selected_user: value } }]] : [];
  });
  const payload = {
    type: "view_submission",
    user: { id: person.id },
    view: { ...view, state: { values: Object.fromEntries(values) } },
  };
  return (await post(product, new URLSearchParams({ payload: JSON.stringify(payload) }).toString())).json();
}

test.each(Object.entries(routes))("Show all from %s", async (_, surface) => {
  const blocks = await buttonsOf(await product.start("approval"), "Show all");
  const shown = [];
  for (const role of roles) {
    const words = await told(as(role), () => as(role).click("Show all", surface(as(role), blocks)));
    if (words.includes("long long")) shown.push(role);
  }
  expect(shown).toEqual(readers);
});

test("through the API", async () => {
  const run = await product.start("approval");
  await product.reaches(run, "awaiting_approval");
  const admitted = async (method: string, path: string) => {
    const replies = await Promise.all(roles.map((role) => product.api(idOf(role), method, path)));
    return roles.filter((_, index) => replies[index]!.status < 300);
  };
  for (const part of ["", "/events", "/invocations", "/files"])
    expect(await admitted("GET", `/runs/${run}${part}`)).toEqual(readers);

  const cancel = (role: Role, _: unknown, id: string) =>
    product.api(idOf(role), "POST", `/runs/${id}/cancel`);
  const waiting = (id: string) => product.reaches(id, "awaiting_approval");
  expect(await whoSucceeds({ workflow: "approval", allowed: managers }, waiting, cancel)).toEqual(managers);

  const deleters = [];
  let finished = "";
  for (const role of roles) {
    finished ||= await product
      .start("approval")
      .then(
        async (id) => (
          await waiting(id),
          await cancel("admin", undefined, id),
          await product.reaches(id, "canceled"),
          id
        ),
      );
    if ((await product.api(idOf(role), "DELETE", `/runs/${finished}`)).status >= 300) continue;
    deleters.push(role);
    finished = "";
  }
  expect(deleters).toEqual(managers);
});
