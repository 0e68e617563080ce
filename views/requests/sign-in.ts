import { union } from "es-toolkit/array";
import type { RequestOf } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { connectBlocks, finishButton, signInActions } from "../sign-in.js";
import { button, code, context, inline, mention, section } from "../text.js";
import type { DirectNotice, Mailing, RequestView } from "./view.js";

type SignIn = RequestOf<"sign_in">;

function whyOf({ server, as, cause, scope = "" }: SignIn, whose: string): string {
  const name = code(server, 80);
  const signIn = as === "person" ? `${whose} sign-in` : "the sign-in that all runs share";
  return {
    new: `This run uses ${name} with ${signIn}, and there is none yet.`,
    revoked: `${name} no longer has ${signIn}: it was revoked, has expired or was disconnected.`,
    scope: `${name} wants more than ${signIn} allows. It now needs ${code(scope, 300)}.`,
    key: `For ${name}, ${signIn} is stored under an earlier \`THREADRUN_SECRET_KEY\`. An operator can put that key back, or it can be connected again.`,
  }[cause];
}

export const signIn: RequestView<SignIn> = {
  direct: {
    to: ({ as }) => (as === "person" ? ["initiator"] : ["admins"]),
    showsInputs: false,
    copies,
    isApartFromCard: true,
  },
  shownAnswer: ({ text }) => ({ text }),
  wording(request, _excerpt, { id: run, initiator }) {
    const why = whyOf(request, `${mention(initiator)}'s own`);
    const open = button("Sign in", signInActions.forRequest, stringifyJson({ run, request: request.id }), {
      style: "primary",
    });
    return {
      emoji: "🔑",
      open: "Sign-in needed",
      closed: `Needed a sign-in to ${code(request.server, 80)}`,
      body: request.outcome ? [] : [section(why, open)],
      hint: `Waiting for ${request.as === "person" ? mention(initiator) : "an admin"}. After *Decline*, a task that needs this server fails, and an agent does without it.`,
    };
  },
  headline: (_task, { server }) => `Connect ${server}`,
  fullTerms: ({ server, as }) => [
    `A sign-in to ${server}: ${as === "person" ? "the initiator's own" : "shared"}.`,
  ],
  outcomes: { answered: "🔑 *Connected*" },
  closedHeadline: "The sign-in is settled",
  namesPeopleIn: "needs_input",
};

/** Each person's link is their own, so it is in their direct message and never on the card. */
function copies(request: SignIn, { due, told, headline, verdict, connect, card }: Mailing): DirectNotice[] {
  return union(due, told).map((user) => {
    const link = connect?.get(user);
    const offer = link && [
      section(`🔑 *${inline(headline, 200)}*\n${whyOf(request, "your own")}`),
      ...connectBlocks(link, [finishButton()]),
    ];
    const blocks = verdict
      ? [context(`Sign-in to ${code(request.server, 80)}`, verdict)]
      : link && "problem" in link
        ? [...connectBlocks(link), ...card()]
        : (offer ?? card());
    return { user, topic: "connect", text: headline, blocks, isDue: due.includes(user) };
  });
}
