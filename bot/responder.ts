import { randomUUID } from "node:crypto";
import type { ModalView } from "@slack/types";
import { parseJson, stringifyJson } from "../engine/workflow/json-text.js";
import { errorsAtFields } from "../views/forms/read.js";
import { noticeModal } from "../views/modals/modal.js";
import { codeOf, TooLateError } from "./errors.js";
import { hasLiveTrigger, type Interaction } from "./interaction.js";
import { type Note, noteOf, type Origin, replyPrivately } from "./private-note.js";
import type { Outcome, Pending, Reply } from "./reply.js";

const NOT_RECORDED =
  "This is not recorded yet, because Slack or the database is slow. You will be told the result.";

const PLACEHOLDER_AFTER = 1200;

/** Slack's acknowledgement, and what it can carry: text for a command, or the next view for a form. */
export interface Ack {
  carries: "nothing" | "text" | "view";
  send(body?: object): Promise<unknown>;
}

/** Sends the reply to one interaction, by whichever route is still open to it. */
export class Responder {
  /** The dialog that was put up in answer. Whatever there is to say next goes there. */
  shown?: { view_id: string } | { external_id: string };
  private readonly arrivedAt = performance.now();
  private isAcknowledged = false;
  private isTriggerSpent = false;
  private isOverdue = false;
  private waitingFor?: Pending["type"];
  private overdueNote?: Promise<void>;

  constructor(
    private readonly interaction: Interaction,
    private readonly ack: Ack,
  ) {}

  async send(reply: Reply, replacesDialog = false): Promise<void> {
    if (!reply) return;
    if ("work" in reply) return this.send(await this.waitFor(reply), reply.type === "page");
    // The result must not be overtaken by the note that says there is none yet.
    await this.overdueNote;
    await ("ok" in reply ? this.report(reply) : this.showDialog(reply, replacesDialog));
  }

  async acknowledge(body?: object): Promise<void> {
    if (this.isAcknowledged) return;
    this.isAcknowledged = true;
    await this.ack.send(body);
  }

  /** Slack's deadline has come, and the handler is still at work. */
  meetDeadline(): void {
    this.isOverdue = true;
    // A bare acknowledgement would close a form, which would pass for success.
    if (this.waitingFor === "commit" || this.ackCarries("view")) this.sayNotRecorded();
    void this.acknowledge();
  }

  private ackCarries(what: Ack["carries"]): boolean {
    return !this.isAcknowledged && this.ack.carries === what;
  }

  private sayNotRecorded(): void {
    this.overdueNote ??= this.showNote(noteOf(NOT_RECORDED), false);
  }

  private async waitFor(pending: Pending): Promise<Reply> {
    const { type } = pending;
    this.waitingFor = type;
    if (type === "commit" && this.isOverdue) this.sayNotRecorded();
    const needsTrigger = type === "dialog" || (type === "page" && !this.interaction.dialog);
    let placeholder: Promise<void> | undefined;
    const timer = setTimeout(
      () => {
        if (needsTrigger)
          placeholder = this.showDialog(noticeModal(noteOf("One moment…").blocks)).catch(() => {});
      },
      this.arrivedAt + PLACEHOLDER_AFTER - performance.now(),
    );
    return pending.work().finally(() => {
      this.waitingFor = undefined;
      clearTimeout(timer);
      return placeholder;
    });
  }

  private async report(outcome: Outcome): Promise<void> {
    const { dialog, origin } = this.interaction;
    const isAwaited = this.overdueNote ?? this.shown;
    const text = outcome.ok ? (outcome.note ?? (isAwaited && "This is now recorded.")) : outcome.message;
    const form = this.ackCarries("view") ? dialog : undefined;
    if (form && !outcome.ok) {
      const errors = outcome.code === "invalid" && errorsAtFields(outcome, form.blocks);
      if (errors) return this.acknowledge({ response_action: "errors", errors });
      const isFinal = ["closed", "forbidden", "not_found"].includes(outcome.code);
      return this.showNote(noteOf(outcome.message, outcome.blocks), isFinal);
    }
    // A form that succeeds closes, unless there is a note and no channel to show it in.
    if (form && (!text || origin.channel)) await this.acknowledge({ response_action: "clear" });
    if (text) await this.showNote(noteOf(text, outcome.blocks), outcome.ok);
  }

  /**
   * After a final note the dialogs beneath are out of date, so they close with it. Any other goes on top
   * of a form, so that closing it leads back to what was typed.
   */
  private async showNote(note: Note, isFinal: boolean): Promise<void> {
    const { dialog, origin } = this.interaction;
    const view = noticeModal(note.blocks, isFinal);
    if (this.ackCarries("view")) return this.acknowledgeWithView(view, isFinal ? "update" : "push");
    // Text in the acknowledgement costs no call, and arrives even while Slack's API is down.
    if (this.ackCarries("text") && !this.shown)
      return this.acknowledge({ response_type: "ephemeral", ...note });
    const privately = (): Promise<void> => replyPrivately(this.interaction, note);
    const isOutsideChannel = this.ack.carries !== "view" && (dialog ?? origin.isFromHome);
    await (this.shown || isOutsideChannel ? this.showDialog(view).catch(privately) : privately());
  }

  private async showDialog(modal: ModalView, replacesDialog = false): Promise<void> {
    if (this.ackCarries("view")) return this.acknowledgeWithView(modal, "update");
    const { services, trigger, dialog, origin } = this.interaction;
    const { views } = services.slack.prompt;
    const view = withOrigin(modal, origin);
    const trigger_id = !this.isTriggerSpent && hasLiveTrigger(this.interaction) && trigger?.id;
    if (dialog && (replacesDialog || !trigger_id)) this.shown ??= { view_id: dialog.id };
    let call;
    if (this.shown) call = views.update({ ...this.shown, view });
    else if (!trigger_id) throw new TooLateError();
    else call = views[dialog ? "push" : "open"]({ trigger_id, view });
    this.isTriggerSpent = true;
    try {
      const id = (await call).view?.id;
      if (id) this.shown = { view_id: id };
    } catch (error) {
      if (this.shown || codeOf(error) !== "push_limit_reached") throw error;
      await this.showDialog(modal, true);
    }
  }

  private async acknowledgeWithView(modal: ModalView, response_action: "update" | "push"): Promise<void> {
    const { dialog, origin } = this.interaction;
    // Slack does not say what id it gives to a view that is pushed in an acknowledgement.
    const ownId = response_action === "push" ? { external_id: randomUUID() } : undefined;
    this.shown = ownId ?? (dialog && { view_id: dialog.id });
    await this.acknowledge({ response_action, view: { ...withOrigin(modal, origin), ...ownId } });
  }
}

/** What comes from a dialog names no channel, so the dialog carries where it was opened. */
function withOrigin(view: ModalView, origin: Origin): ModalView {
  return { ...view, private_metadata: `${stringifyJson(origin)}\n${view.private_metadata ?? ""}` };
}

/** Undoes `withOrigin`. */
export function splitMetadata(privateMetadata = ""): { origin: Origin; metadata: string } {
  const [, origin, metadata = privateMetadata] = /^(\{.*\})\n([^]*)$/.exec(privateMetadata) ?? [];
  return { origin: origin ? (parseJson(origin) as Origin) : {}, metadata };
}
