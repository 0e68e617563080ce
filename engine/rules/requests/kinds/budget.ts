import { startOfNextDay } from "../../../workflow/time.js";
import { refuse, type Result } from "../../commands.js";
import type { Decision } from "../../decision.js";
import { tokensOf, totalUsage } from "../../lookup.js";
import { holdersOf, isAdmin } from "../../people.js";
import type { RequestOf } from "../../state.js";
import { closeRequest, openRequest } from "../requests.js";
import { type Answering, close, type RequestRule, unless } from "../rule.js";

type Budget = RequestOf<"budget">;
type Shortfall = Pick<Budget, "limit" | "allowed" | "used">;

export const budget: RequestRule<Budget> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: () => [],
  admits: () => false,
  // It asks the admins themselves.
  needsAdmin: () => false,
  objection: (_state, _request, actor) => unless(isAdmin(actor), "Only an admin can raise a budget."),
  answers: () => ({ raise }),
  hint: () => "Only the button Raise budget frees the run.",
  status: () => ["awaiting_budget", "queued"],
  describe: () => "The budget is used up; an admin can raise it.",
};

export function shortfallOf({ state, facts }: Decision): Shortfall | undefined {
  const { raised, workflow } = state;
  const usage = totalUsage(state.usage);
  const isExcused = usage.cost < (raised.dailyCost ?? 0);
  const budgets: Shortfall[] = [
    { limit: "tokens", allowed: raised.tokens ?? workflow.limits.tokens ?? Infinity, used: tokensOf(usage) },
    { limit: "cost", allowed: raised.cost ?? workflow.limits.cost ?? Infinity, used: usage.cost },
    {
      limit: "dailyCost",
      allowed: isExcused ? Infinity : (facts.limits.dailyCost ?? Infinity),
      used: facts.spentToday,
    },
  ];
  return budgets.find(({ allowed, used }) => used >= allowed);
}

/** Asks an admin, once, when there is no budget for another model step. */
export function awaitsBudget(decision: Decision): boolean {
  const open = [...decision.state.openRequests].find((request) => request.kind === "budget");
  const shortfall = shortfallOf(decision);
  if (open && !shortfall) closeRequest(decision, open, { kind: "withdrawn", text: "There is budget again." });
  if (open || !shortfall) return shortfall !== undefined;
  const deadline =
    shortfall.limit === "dailyCost" ? startOfNextDay(decision.now, decision.facts.timezone) : undefined;
  openRequest(
    decision,
    { kind: "budget", ...shortfall },
    { holder: { of: "run" }, who: holdersOf("admin"), deadline },
  );
  return true;
}

function raise(answering: Answering<Budget, "raise">): Result {
  const { decision } = answering;
  const { limit, used } = answering.request;
  const { amount } = answering.answer;
  const least = limit === "dailyCost" ? 0 : used;
  if (!(Number.isFinite(amount) && amount > least)) {
    const message = `Give a number above ${least}.`;
    return refuse("invalid", message, { amount: message });
  }
  decision.emit({
    type: "run_budget_raised",
    limit,
    to: limit === "dailyCost" ? totalUsage(decision.state.usage).cost + amount : amount,
  });
  return close(answering, "raised", { values: amount });
}
