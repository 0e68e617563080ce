// A call that had no answer, or one that is held after a lost session.
import type { KnownBlock } from "@slack/types";
import { describeLoss } from "../../engine/rules/calls/lost-sessions.js";
import { refuse } from "../../engine/rules/commands.js";
import { known, taskOf } from "../../engine/rules/lookup.js";
import type { Call, RequestOf, RunState } from "../../engine/rules/state.js";
import { schemaOf } from "../../engine/workflow/fields/fields.js";
import { parseTypedJson } from "../../engine/workflow/fields/typed-json.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { valueAt } from "../../engine/workflow/json.js";
import type { CallTask } from "../../engine/workflow/types.js";
import { conditionText } from "../conditions.js";
import { textOf } from "../forms/controls.js";
import { lines } from "../layout.js";
import { type AnswerDialog, longText } from "../modals/answers.js";
import { code, codes, context, date, mention, paragraph, section, truncate, visible } from "../text.js";
import type { Excerpt } from "../thread/excerpt.js";
import { argumentsInBrief, exactly } from "../thread/values.js";
import type { RequestView, Wording } from "./view.js";

export const recovery: RequestView<RequestOf<"recovery">> = {
  direct: { to: () => ["initiator", "admins"], showsInputs: true, copies: "card" },
  shownAnswer: ({ text }) => ({ text }),
  wording,
  headline: (task, _request, state) => `${troubleOf(state)}: ${task}`,
  fullTerms: (request, state) => {
    const read = readFor(state, request);
    return [
      request.reason,
      { exact: exactly(state.calls.get(request.call)?.args ?? {}) },
      read && { label: `What ${read.tool} gave`, exact: findingOf(read) },
    ];
  },
  outcomes: { withdrawn: "➖ *Closed* unanswered" },
  buttons: ({ isAfterTask }) => (isAfterTask ? { happened: [{ label: "Yes, it happened" }] } : {}),
  dialog: (request, action) =>
    action === "happened" && request.needsOutput ? outputDialog(request) : undefined,
};

const troubleOf = ({ finishedAt }: RunState): string =>
  finishedAt === undefined ? "Needs recovery" : "Outcome unknown";

/** The read that `verify` made before this was asked. An earlier request about the call knew nothing of a later read. */
function readFor({ calls }: RunState, { call, isHeld, openedAt }: RequestOf<"recovery">): Call | undefined {
  const read = calls.get(calls.get(call)?.evidence ?? "");
  return !isHeld && read && read.proposedAt <= openedAt ? read : undefined;
}

function findingOf({ status, isTooLarge, text = "", output = {}, reason = status }: Call): string {
  if (status !== "succeeded") return visible(reason);
  return isTooLarge ? visible(text) : exactly(output);
}

function evidenceBlocks(state: RunState, request: RequestOf<"recovery">, excerpt: Excerpt): KnownBlock[] {
  const read = readFor(state, request);
  if (!read) return [];
  const { verify } = taskOf(state, read).definition as CallTask;
  const name = `${code(read.tool, 80)} ${argumentsInBrief(read.args)}`;
  const lead =
    read.status === "succeeded"
      ? `🔎 To check, ${name} was read ${date(read.proposedAt, "at {time_secs}")}. The workflow takes the call as done if ${verify && conditionText(verify.happened)}. A write may also land after such a read. It gave:`
      : `🔎 The check with ${name} failed, so it says nothing:`;
  return [section(lead), excerpt.exact(findingOf(read), 0.8)];
}

function wording(request: RequestOf<"recovery">, excerpt: Excerpt, state: RunState): Wording {
  const { isHeld, isAfterTask, lostSession, reason } = request;
  const call = known(state.calls, request.call);
  const tool = code(call.tool);
  const who = `${mention(state.initiator)} or an admin`;
  const cause = lines(reason, !isHeld && lostSession && describeLoss(lostSession));
  const body = [
    ...excerpt.quote(cause, 0.3),
    excerpt.exact(exactly(call.args), call.evidence ? 0.4 : 0.8),
    ...evidenceBlocks(state, request, excerpt),
  ];
  const aboutSession =
    lostSession &&
    `If the run goes on, its calls go into a fresh session. If ${code(lostSession)} keeps no state, \`session: shared\` in threadrun.yml spares you this.`;
  if (isHeld) {
    const past = call.isInDoubt ? "An earlier try had no answer." : "It has not been sent.";
    return {
      emoji: "🚨",
      open: `Needs recovery: send ${tool} into a fresh session?`,
      closed: `${tool} was held`,
      body,
      hint: lines(
        `${past} It may rely on what was lost, such as a chosen cluster or an open page. ${who}: choose.`,
        "*Send anyway* sends it. *Fail task* gives up.",
        aboutSession,
      ),
    };
  }
  const isOver = state.finishedAt !== undefined;
  const next = isAfterTask
    ? `answer here. ${isOver ? "The run has ended; the answer goes into the audit record." : "Its task has ended, and no other starts until then."}`
    : "choose.\n*It happened* carries on without sending it. *Send again* sends it once more, after a new approval if it had one. *Fail task* gives up.";
  return {
    emoji: "🚨",
    open: `${troubleOf(state)}: did ${tool} happen?`,
    closed: `${tool} gave no answer`,
    body,
    hint: lines(
      `The call was sent, so it may have taken effect. ${who}: check the system itself, then ${next}`,
      aboutSession,
    ),
  };
}

const outputDialog = ({ outputKeys = [] }: RequestOf<"recovery">): AnswerDialog => ({
  title: "It happened",
  intro: [
    paragraph("Later tasks use what this call returned. Look it up in the system that was called."),
    ...(outputKeys.length > 0 ? [context(`They read ${codes(outputKeys, 10, 60)} from it.`)] : []),
  ],
  schema: schemaOf({
    output: longText("Output", {
      description: outputKeys.some((key) => key !== "text")
        ? `JSON, such as {"${truncate(outputKeys[0] ?? "", 60)}": …}`
        : 'JSON, such as {"id": 42}, or the text that the tool returns',
    }),
  }),
  answerOf({ output }) {
    const text = textOf(output ?? "");
    if (!/^[\s`]*(json\s+)?[[{]/i.test(text)) return { type: "happened", output: { text } };
    // Many tools give their JSON as text, which later tasks then read with fromJson.
    const isReadAsText = outputKeys.join() === "text";
    try {
      const typed = parseTypedJson(text);
      const isInText = isReadAsText && valueAt(typed, ["text"]) === undefined;
      return { type: "happened", output: isInText ? { text: stringifyJson(typed) } : typed };
    } catch {
      return isReadAsText
        ? { type: "happened", output: { text } }
        : refuse("invalid", "The output is not JSON.", { output: 'must be JSON, such as {"id": 42}' });
    }
  },
});
