import type { KnownBlock } from "@slack/types";
import type { RequestOf } from "../../engine/rules/state.js";
import { withoutDefaults } from "../../engine/workflow/fields/fields.js";
import { valuesDialog } from "../modals/answers.js";
import { code, escape, section, visible } from "../text.js";
import type { Excerpt } from "../thread/excerpt.js";
import { waitingForAnswer } from "../thread/values.js";
import type { RequestView } from "./view.js";

export const elicitation: RequestView<RequestOf<"elicitation">> = {
  direct: { to: () => ["initiator"], showsInputs: true, copies: "outcome" },
  // The values are left out: what a tool was told may be a credential.
  shownAnswer: ({ text }) => ({ text }),
  wording(request, excerpt, state) {
    const { tool, question, outcome } = request;
    const [server = "", ...name] = tool.split(".");
    const asker = `The tool ${code(name.join("."))} on the server ${code(server)}`;
    const address = "url" in question ? [addressBlock(question.url, excerpt, !outcome)] : [];
    return {
      emoji: "🔐",
      open: `${asker} asks`,
      closed: `${asker} asked`,
      body: [...excerpt.quote(question.message, 0.5), ...address],
      hint: `*Decline* tells the tool no. *Cancel* tells it that no answer is coming.\n${waitingForAnswer(state, request)}`,
    };
  },
  headline: (task) => `Answer needed: ${task}`,
  fullTerms: ({ question }) => [question.message, "url" in question ? { exact: visible(question.url) } : ""],
  buttons: ({ question }) => ("url" in question ? { values: [{ action: "values", style: "primary" }] } : {}),
  dialog({ question, tool }, action) {
    if (action !== "answer" || !("schema" in question)) return undefined;
    const dialog = valuesDialog("Accept", `${tool} asks: ${question.message}`, question.schema);
    return { ...dialog, bounds: withoutDefaults(question.schema) };
  },
  namesPeopleIn: "needs_input",
};

/** The link's text is its address, in the form that a browser would open. */
function addressBlock(address: string, excerpt: Excerpt, isOpen: boolean): KnownBlock {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const href = url && /^https?:$/.test(url.protocol) && escape(url.href.replaceAll("|", "%7C"));
  if (!href || href.length > 2500) return excerpt.exact(visible(address));
  const lead = isOpen ? `Open this address at ${code(url.host)}, then press Accept:\n` : "";
  return section(excerpt.count(`${lead}<${href}>`));
}
