import type { Approval } from "../../../engine/rules/state.js";
import { isUnderstaffed } from "../../../engine/rules/requests/kinds/approval.js";
import { piecesOf, quote, visible } from "../../text.js";
import { followUpMessage } from "../../thread/follow-up.js";
import { realCallOf } from "../../thread/marks.js";
import { groupsOf, groupTerms } from "../../thread/permit-groups.js";
import { termOf } from "../../thread/shown.js";
import type { RequestView } from "../view.js";
import { nounOf, wording } from "./card.js";
import { dialog } from "./dialogs.js";
import { changeTerms, mayLapse } from "./lapse.js";
import { copies } from "./notices.js";

export const approval: RequestView<Approval> = {
  // `copies` writes to the deciders, whom the request itself lists. The others are only told of a stall.
  direct: {
    to: (request) => (isUnderstaffed(request) ? ["admins", "initiator"] : []),
    showsInputs: false,
    copies,
  },
  shownAnswer: ({ text }) => ({ text }),
  wording,
  headline: (_task, request, state) =>
    `${nounOf(request)} needed${realCallOf(state, request) ? " for a real call" : ""}: ${request.title}`,
  fullTerms: (request, state) => [
    visible(request.title),
    ...changeTerms(state, request),
    request.summary,
    ...(request.shown ?? []).map(termOf),
    ...groupsOf(request.permits).map((group) => ({ exact: groupTerms(group), group })),
  ],
  undone: ({ lapsedBy }) => lapsedBy && "⚠️ *Lapsed, so nothing was sent.*",
  mayBeUndone: mayLapse,
  appendix: (state) => followUpMessage(state, (text) => piecesOf(text).map(quote)),
  voters: ({ votes }, { kind }) => (kind === "approved" ? votes.map(({ by }) => by) : undefined),
  dialog,
  namesPeopleIn: "awaiting_approval",
};
