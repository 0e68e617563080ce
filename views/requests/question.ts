import type { RequestOf } from "../../engine/rules/state.js";
import { replyDialog } from "../modals/answers.js";
import { oneLine } from "../text.js";
import type { RequestView } from "./view.js";

/** An actions block holds 25, and Finish run, Answer and Show all may come too. */
const MAX_OPTIONS = 22;

const LABEL_LENGTH = 75;

/** Those that do not fit on a button. The card has them whole, and a number ties each to its button. */
const longAmong = (options: string[]): string[] =>
  options.slice(0, MAX_OPTIONS).filter((option) => oneLine(option).length > LABEL_LENGTH);

export const question: RequestView<RequestOf<"question">> = {
  direct: {
    // Someone who is chatting with an agent needs no second notification of each reply.
    to: ({ text, canFinish }) => (text === undefined && canFinish ? [] : ["initiator"]),
    showsInputs: true,
    copies: "outcome",
  },
  shownAnswer: ({ text }) => ({ text }),
  wording({ text, choices = [], suggestions = [], outcome }, excerpt, { chat }) {
    const options = [...choices, ...suggestions];
    const long = longAmong(options).map((option, index) => `${index + 1}. ${oneLine(option)}`);
    excerpt.isCut ||= !outcome && options.length > MAX_OPTIONS;
    const how = chat && !chat.isDirect ? "in the thread, with a mention of the bot" : "in the thread";
    const other =
      suggestions.length > 0 ? `Pick a suggestion to edit or send, or reply ${how}.` : `Reply ${how}.`;
    return {
      emoji: "💬",
      open: text ? "The agent asks" : "The agent is waiting for a message",
      closed: text ? "The agent asked" : "The agent waited for a message",
      body: [...excerpt.prose(text, 0.8), ...(outcome ? [] : excerpt.quote(long.join("\n")))],
      hint: choices.length > 0 ? "A choice is sent as soon as you press it." : other,
    };
  },
  headline: (task) => `Answer needed: ${task}`,
  fullTerms: ({ text, choices = [], suggestions = [] }) => [text, ...choices, ...suggestions],
  buttons({ choices = [], suggestions = [] }, { isInThread }) {
    const [action, labels] =
      choices.length > 0 ? (["choice", choices] as const) : (["suggestion", suggestions] as const);
    const long = longAmong(labels);
    const options = labels.slice(0, MAX_OPTIONS).map((label, index) => ({
      action,
      label: long.includes(label) ? `${long.indexOf(label) + 1}. ${label}` : label,
      index,
    }));
    const needsTextBox = choices.length > 0 ? choices.length > MAX_OPTIONS : !isInThread;
    return { text: needsTextBox ? [...options, { action: "answer" }] : options };
  },
  dialog({ text, suggestions }, action, index) {
    if (action === "answer") return replyDialog(text);
    return action === "suggestion" ? replyDialog(text, suggestions?.[index]) : undefined;
  },
  choice: ({ choices }, index) => choices?.[index],
};
