import type { Request, RequestOf } from "../../engine/rules/state.js";
import { approval } from "./approval/index.js";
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
import type { RequestView } from "./view.js";

type RequestViews = { [Kind in Request["kind"]]: RequestView<RequestOf<Kind>> };

const views: RequestViews = {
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

export const viewOf = ({ kind }: Request): RequestView<Request> => views[kind] as RequestView<Request>;
