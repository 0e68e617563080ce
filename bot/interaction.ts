import type { KnownBlock, ModalView } from "@slack/types";
import type { Logger } from "pino";
import type { Engine } from "../engine/engine.js";
import type { Drafts } from "../engine/library/drafts.js";
import { mayRead, noSuchRun } from "../engine/rules/access.js";
import type { Refusal, Result } from "../engine/rules/commands.js";
import type { Actor } from "../engine/rules/people.js";
import type { RunState } from "../engine/rules/state.js";
import { parseJson, stringifyJson } from "../engine/workflow/json-text.js";
import { noticeModal } from "../views/modals/modal.js";
import type { Delivery } from "./delivery/index.js";
import { DirectoryError, type SlackDirectory } from "./directory/directory.js";
import { codeOf, tooLate } from "./errors.js";
import type { Slack } from "./slack.js";
import type { Stash } from "./start/stash.js";
import { type Place, whisper, type Words, wordsOf } from "./whisper.js";

export interface Services {
  slack: Slack;
  engine: Engine;
  directory: SlackDirectory;
  log: Logger;
  delivery: Delivery;
  drafts: Drafts;
  stash: Stash;
}

export interface Arrival {
  user: string;
  id: string;
  place: Place;
  trigger?: string;
  /** The modal that it came from. */
  modal?: string;
  ack?(reply?: object): Promise<unknown>;
}

/** A result whose note or refusal has more to show than plain text. */
export type Told = Result & { blocks?: KnownBlock[] };

const NOT_RECORDED =
  "This is not recorded yet, because Slack or the database is slow. You will be told the result.";

const EXPOSED =
  "Other people can read this channel now, so the run shows nothing more here. Follow it on this app's Home tab.";

/** Slack's 3 s began before the payload reached us. */
const TRIGGER_LIFETIME = 2800;
const PLACEHOLDER_AFTER = 1200;

/** Something that one person did in Slack, and the ways to answer them privately. */
export class Interaction {
  readonly services: Services;
  readonly user: string;
  readonly id: string;
  readonly channel?: string;
  readonly isFromHome: boolean;
  readonly isDirect: boolean;
  protected readonly arrival: Arrival;
  protected isAcknowledged = false;
  /** The dialog that this interaction has put up; whatever it has to say next goes there. */
  protected dialog?: { view_id: string } | { external_id: string };
  protected overdueNotice?: Promise<void>;
  readonly #arrivedAt = performance.now();
  #isTriggerSpent = false;
  #isCommitting = false;
  #isOverdue = false;
  #isOpeningModal = false;

  constructor(services: Services, arrival: Arrival) {
    this.services = services;
    this.arrival = arrival;
    this.user = arrival.user;
    this.id = arrival.id;
    this.channel = arrival.place.channel;
    this.isFromHome = arrival.place.isFromHome ?? false;
    this.isDirect = arrival.place.isDirect ?? false;
  }

  get isInModal(): boolean {
    return this.arrival.modal !== undefined;
  }

  get hasTrigger(): boolean {
    const isFresh = performance.now() - this.#arrivedAt < TRIGGER_LIFETIME;
    return !!this.arrival.trigger && !this.#isTriggerSpent && isFresh;
  }

  async actor(): Promise<Actor> {
    const actor = await this.services.directory.actor(this.user);
    if (!actor)
      throw new DirectoryError("Slack does not show your account to this app, so you cannot use it.");
    return actor;
  }

  async readRun(run: string): Promise<{ state: RunState; actor: Actor } | Refusal> {
    const [state, actor] = await Promise.all([this.services.engine.read(run), this.actor()]);
    return state && mayRead(state, actor) ? { state, actor } : noSuchRun;
  }

  async tell(text: string, blocks?: KnownBlock[]): Promise<void> {
    await this.say(wordsOf(text, blocks), false);
  }

  /** The cards in such a channel no longer change, which would look as if nothing had happened. */
  async warnIfExposed(): Promise<void> {
    const { channel, services } = this;
    if (!channel || this.isDirect || this.dialog || !(await services.delivery.channels.isExposed(channel)))
      return;
    await whisper(services, this.user, this.arrival.place, wordsOf(EXPOSED));
  }

  /** If `work` outlasts Slack's deadline, the person is told so, and then its result. */
  async commit(work: Told | Promise<Told>, done?: string): Promise<Result> {
    const result = await this.#awaited(Promise.resolve(work));
    // Work that opened a dialog has given its answer there.
    if (!this.#isOpeningModal || !result.ok || (result.note ?? done)) await this.report(result, done);
    return result;
  }

  /** `view` may find that no dialog is needed, and give a result to report in its place. */
  async openModal(view: ModalView | (() => Promise<ModalView | Told>), how?: "replace"): Promise<void> {
    this.#isOpeningModal = true;
    if (typeof view !== "function") return this.present(view, how);
    let placeholder: Promise<void> | undefined;
    const timer = setTimeout(
      () => void (placeholder = this.holdPlace(how).catch(() => {})),
      this.#arrivedAt + PLACEHOLDER_AFTER - performance.now(),
    );
    const outcome = await view().finally(async () => {
      clearTimeout(timer);
      await placeholder;
    });
    await ("ok" in outcome ? this.report(outcome) : this.present(outcome, how));
  }

  async ack(reply?: object): Promise<void> {
    if (this.isAcknowledged) return;
    this.isAcknowledged = true;
    await this.arrival.ack?.(reply);
  }

  /** Slack's deadline has come, and the listener is still at work. */
  meetDeadline(): void {
    this.#isOverdue = true;
    if ((this.#isCommitting && !this.#isOpeningModal) || this.needsReply) this.overdueNotice ??= this.#warn();
    void this.ack();
  }

  /** Whether a bare acknowledgement would pass for success. */
  protected get needsReply(): boolean {
    return false;
  }

  protected async report(result: Told, done?: string): Promise<void> {
    const isAwaited = this.overdueNotice ?? this.dialog;
    const text = result.ok ? (result.note ?? done ?? (isAwaited && "This is now recorded.")) : result.message;
    if (text) await this.say(wordsOf(text, result.blocks), result.ok);
  }

  /** After a success (`isFinal`) the dialogs beneath are out of date, so they close with the notice. */
  protected async say(words: Words, isFinal: boolean): Promise<void> {
    await this.overdueNotice;
    await this.deliver(words, isFinal);
  }

  protected async deliver(words: Words, isFinal: boolean): Promise<void> {
    const elsewhere = (): Promise<void> => whisper(this.services, this.user, this.arrival.place, words);
    if (!this.dialog && !this.isInModal && !this.isFromHome) return elsewhere();
    await this.present(noticeModal(words.blocks, isFinal)).catch(elsewhere);
  }

  protected async holdPlace(how?: "replace"): Promise<void> {
    if (how !== "replace" || !this.isInModal) await this.present(noticeModal(wordsOf("One moment…").blocks));
  }

  protected async present(modal: ModalView, how?: "replace"): Promise<void> {
    const { views } = this.services.slack.prompt;
    const { trigger: trigger_id = "", modal: beneath } = this.arrival;
    const view = this.withPlace(modal);
    if (beneath && !this.dialog && (how === "replace" || !this.hasTrigger))
      this.dialog = { view_id: beneath };
    if (this.dialog) {
      const { view: shown } = await views.update({ ...this.dialog, view });
      if (shown?.id) this.dialog = { view_id: shown.id };
      return;
    }
    if (!this.hasTrigger) throw new TooLateError();
    this.#isTriggerSpent = true;
    try {
      const { view: shown } = await (beneath
        ? views.push({ trigger_id, view })
        : views.open({ trigger_id, view }));
      if (shown?.id) this.dialog = { view_id: shown.id };
    } catch (error) {
      if (codeOf(error) !== "push_limit_reached") throw error;
      await this.present(modal, "replace");
    }
  }

  /** What comes from a modal names no channel, so the modal carries the place where it was opened. */
  protected withPlace(view: ModalView): ModalView {
    const own = view.private_metadata ?? "";
    return { ...view, private_metadata: `${stringifyJson(this.arrival.place)}\n${own}` };
  }

  async #awaited(work: Promise<Told>): Promise<Told> {
    this.#isCommitting = true;
    if (this.#isOverdue) this.overdueNotice ??= this.#warn();
    return work.finally(() => (this.#isCommitting = false));
  }

  #warn(): Promise<void> {
    return this.deliver(wordsOf(NOT_RECORDED), false);
  }
}

export class TooLateError extends Error {
  override readonly name = "TooLateError";
  override readonly message = tooLate;
}

/** The two parts of a modal's `private_metadata`; see `withPlace`. */
export function unpack(privateMetadata = ""): { place: Place; metadata: string } {
  const [, place, metadata = privateMetadata] = /^(\{.*\})\n([^]*)$/.exec(privateMetadata) ?? [];
  return { place: place ? (parseJson(place) as Place) : {}, metadata };
}
