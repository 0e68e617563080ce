// What is pasted here goes to the provider alone, and never into a run's log.
import type { ModalView } from "@slack/types";
import { maySeeRequests, noSuchRun } from "../../engine/rules/access.js";
import { refuse } from "../../engine/rules/commands.js";
import { type Actor, holdersOf, isAdmin, isAmong } from "../../engine/rules/people.js";
import { SHARED } from "../../engine/sign-in/realm.js";
import type { SignIns } from "../../engine/sign-in/sign-ins.js";
import { decodeTarget } from "../../views/actions.js";
import { textOf } from "../../views/forms/controls.js";
import { FINISH_FORM, finishModal, finishSchema, signInActions } from "../../views/sign-in.js";
import { actorOf, type Click, type Interaction, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit, inDialog, note, type Outcome } from "../reply.js";

const HOME_LINK_LIFE = 3600_000;

/** Someone who has just stopped being an admin must not change what all runs sign in as. */
const confirmed = async (interaction: Interaction): Promise<Actor> =>
  (await interaction.services.directory.actor(interaction.user, holdersOf("admin"))) ?? actorOf(interaction);

export function listenForSignIns(listeners: Listeners, signIns: SignIns): void {
  const { engine } = listeners.services;
  listeners.onClick(signInActions.link, () => {});
  listeners.onClick(signInActions.finish, () => inDialog(async () => finishModal()));
  listeners.onClick(signInActions.forRequest, (click) => inDialog(() => forRequest(click, signIns)));

  listeners.onClick(signInActions.forAccount, (click) =>
    inDialog(async () => {
      if (click.value.startsWith(SHARED) && !isAdmin(await actorOf(click)))
        return refuse("forbidden", "Only an admin can connect this.");
      const offer = { occasion: click.id, user: click.user, expiresAt: Date.now() + HOME_LINK_LIFE };
      return finishModal(await signIns.linkFor(click.value, offer));
    }),
  );

  listeners.onSubmit(FINISH_FORM, (submission) =>
    afterCommit(async () => {
      const form = submitted(submission, finishSchema);
      if (!form.ok) return form;
      const finished = await signIns.finish(await confirmed(submission), textOf(form.values.pasted ?? ""));
      if (!finished.ok) return finished;
      await engine.projected();
      await signIns.wake(engine);
      return note(`${finished.server} is connected. Runs that waited for it go on.`);
    }),
  );

  listeners.onClick(signInActions.disconnect, (click) =>
    afterCommit(async () => {
      const result = await signIns.disconnect(await confirmed(click), click.value);
      if (!result.ok) return result;
      const rest = result.isRevoked
        ? "and its provider has revoked it."
        : "but its provider may still list Threadrun among your apps. You can remove it there.";
      return note(`Disconnected. Threadrun has deleted the token, ${rest}`);
    }),
  );
}

async function forRequest(click: Click, signIns: SignIns): Promise<ModalView | Outcome> {
  const { run = "", request: id = "" } = decodeTarget(click.value) ?? {};
  const [state, actor] = await Promise.all([click.services.engine.read(run), actorOf(click)]);
  const request = state?.requests.get(id);
  if (!state || request?.kind !== "sign_in") return noSuchRun;
  if (!isAmong(actor, request.who)) {
    const who = request.as === "person" ? "the run's initiator" : "an admin";
    return refuse("forbidden", `Only ${who} can connect this.`);
  }
  if (!maySeeRequests(state, actor)) return noSuchRun;
  if (request.outcome) return refuse("closed", "This run no longer waits for that sign-in.");
  return finishModal(await signIns.linkForRequest(request, actor.id, click.id));
}
