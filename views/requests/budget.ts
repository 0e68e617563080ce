import type { RequestOf } from "../../engine/rules/state.js";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import { count, dollars, paragraph, section } from "../text.js";
import type { RequestView } from "./view.js";

/** How each limit's amounts are written, and the field that raises it. */
const limits = {
  tokens: {
    amount: (value: number) => count(value, "token"),
    type: "integer",
    title: "New limit, in tokens",
  },
  cost: { amount: dollars, type: "number", title: "New limit, in USD" },
  dailyCost: { amount: dollars, type: "number", title: "How many more USD this run may spend" },
};

export const budget: RequestView<RequestOf<"budget">> = {
  direct: {
    to: () => ["initiator", "admins"],
    showsInputs: true,
    copies: "card",
    noteForNonAdmins: "It goes on when an admin raises the budget. The admins have been told.",
  },
  shownAnswer: ({ text }) => ({ text }),
  wording({ limit, used, allowed, outcome }) {
    const { amount } = limits[limit];
    const spent = `${amount(used)} used ${limit === "dailyCost" ? "today, by all runs" : "by this run"}`;
    return {
      emoji: "💰",
      open: "Waiting for budget",
      closed: "Ran out of budget",
      body: [section(`${spent}; the limit ${outcome ? "was" : "is"} ${amount(allowed)}.`)],
      hint: `It goes on when an admin raises the budget${limit === "dailyCost" ? ", or when the day turns" : ""}.`,
    };
  },
  headline: (task) => `Waiting for budget: ${task}`,
  fullTerms: () => [],
  dialog({ limit, used, allowed }) {
    const { amount, type, title } = limits[limit];
    const spent = `${limit === "dailyCost" ? "Today's runs have" : "This run has"} used ${amount(used)}`;
    const intro = `${spent}, and the limit is ${amount(allowed)}. The run goes on as soon as you raise it.`;
    return {
      title: "Raise budget",
      intro: [paragraph(intro)],
      schema: schemaOf({ amount: { type, title } }),
      answerOf: (values) => ({ type: "raise", amount: Number(values.amount) }),
    };
  },
};
