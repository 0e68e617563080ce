// Connect and Finish connecting, wherever they are offered, and a person's list of connections.
import type { Button, KnownBlock, ModalView } from "@slack/types";
import type { Permit, RunState } from "../engine/rules/state.js";
import type { ConnectLink, Listed } from "../engine/sign-in/sign-ins.js";
import { schemaOf } from "../engine/workflow/fields/fields.js";
import { formBlocks } from "./forms/render.js";
import { dotted, lines } from "./layout.js";
import { modal } from "./modals/modal.js";
import {
  actions,
  button,
  code,
  confirmation,
  context,
  count,
  date,
  header,
  inline,
  mention,
  section,
} from "./text.js";

export const signInActions = {
  /** Slack reports the click on a link button too. */
  link: "sign_in.link",
  /** Each opens the dialog with the clicker's own link: for a request, or for an account. */
  forRequest: "sign_in.request",
  forAccount: "sign_in.account",
  finish: "sign_in.finish",
  disconnect: "sign_in.disconnect",
} as const;

export const FINISH_FORM = "sign_in.form";

export const finishSchema = schemaOf({
  pasted: {
    type: "string",
    title: "The code, or the address that your browser ended on",
    description: "If the page did not load, that is fine: copy its whole address.",
  },
});

/** Slack refuses a longer address in a button. */
const LONGEST_LINK = 3000;
/** Slack's 100, less the tabs. */
const HOME_BLOCKS = 98;

/** `more` are the buttons beside Connect. */
export function connectBlocks(link: ConnectLink, more: Button[] = []): KnownBlock[] {
  if ("problem" in link || link.url.length > LONGEST_LINK) {
    const problem =
      "problem" in link ? link.problem : "The provider's link is too long for Slack. Ask for fewer scopes.";
    return [section(`⚠️ ${inline(problem, 1000)}`)];
  }
  return [
    section(`Press *Connect* and sign in at ${code(new URL(link.url).host)}. Then finish here in Slack.`),
    actions([button("Connect", signInActions.link, undefined, { url: link.url, style: "primary" }), ...more]),
  ];
}

export const finishButton = (): Button => button("Finish connecting", signInActions.finish);

export function finishModal(link?: ConnectLink): ModalView {
  const intro = link ? connectBlocks(link) : [];
  if (link && "problem" in link) return modal({ title: "Connect", blocks: intro });
  return modal({
    title: link ? "Sign in" : "Finish connecting",
    callbackId: FINISH_FORM,
    submit: "Finish",
    blocks: [
      ...intro,
      ...formBlocks(finishSchema),
      context("Paste only what came from your own sign-in, never something that you were sent."),
    ],
  });
}

/** In mrkdwn: as whom a call goes, and what the initiator must know before an agent acts as them. */
export function signInLines({ initiator, channel }: RunState, { as, cautions = [] }: Permit): string {
  return lines(
    as &&
      (as === "person" ? `🔑 Sent as ${mention(initiator)}` : "🔑 Sent as the account that all runs share"),
    cautions.includes("others") &&
      "⚠️ The agent has read other people's words, which may have led to this call.",
    cautions.includes("channel") &&
      `👁️ Everyone who can read <#${channel}> can read what the agent makes of the result.`,
  );
}

function connectionRow({ account, server, host, isShared, connected }: Listed): KnownBlock {
  const name = dotted(`*${inline(server, 80)}*`, code(host, 100), isShared && "shared by all runs");
  if (!connected)
    return section(lines(name, "Not connected"), button("Sign in", signInActions.forAccount, account));
  const { by, connectedAt, scope, isReadable } = connected;
  const confirm = confirmation(
    "Disconnect?",
    `${isShared ? "All" : "Your"} runs that need this server will wait until it is connected again.`,
    "Disconnect",
  );
  return section(
    lines(
      name,
      dotted(
        `✅ Connected ${date(connectedAt)}${isShared ? ` by ${mention(by)}` : ""}`,
        scope && code(scope, 200),
      ),
      !isReadable &&
        "⚠️ It is stored under an earlier `THREADRUN_SECRET_KEY`, and cannot be used without that.",
    ),
    button("Disconnect", signInActions.disconnect, account, { confirm }),
  );
}

/** They go below `used` other blocks. */
export function connectionsBlocks(listed: Listed[], used: number): KnownBlock[] {
  const room = HOME_BLOCKS - used - 2;
  if (listed.length === 0 || room < 0) return [];
  const rest = listed.length - room;
  const note =
    rest > 0 ? `${count(rest, "more connection")} will show once the Inbox is shorter.` : undefined;
  return [
    header("Connections"),
    ...listed.slice(0, room).map(connectionRow),
    context("Only runs that you start can use your own sign-in.", note),
  ];
}
