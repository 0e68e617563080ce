import type { Request, RequestOf } from "../../state.js";
import type { RequestRule } from "../rule.js";
import { approval } from "./approval.js";
import { budget } from "./budget.js";
import { elicitation } from "./elicitation.js";
import { form } from "./form.js";
import { presence } from "./presence.js";
import { question } from "./question.js";
import { recovery } from "./recovery.js";
import { signIn } from "./sign-in.js";
import { signal } from "./signal.js";
import { stall } from "./stall.js";
import { timer } from "./timer.js";
import { worker } from "./worker.js";

const rules: { [Kind in Request["kind"]]: RequestRule<RequestOf<Kind>> } = {
  approval,
  budget,
  elicitation,
  form,
  presence,
  question,
  recovery,
  sign_in: signIn,
  signal,
  stall,
  timer,
  worker,
};

export const ruleOf = ({ kind }: Pick<Request, "kind">): RequestRule => rules[kind] as RequestRule;
