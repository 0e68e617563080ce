import { dispatches, entryOf } from "../blocks/entries.js";
import { clickLabels, controlsOf, labelsOf, type Placed, textOf } from "../blocks/read.js";
import { prevent } from "../errors.js";
import { type Channel, type Message, type User, type View } from "../model.js";
import type { Simulator } from "../simulator.js";
import { type Attachment, Client, type Extras, type FieldErrors, type Surface } from "./client.js";
import { type Answer, Drafts, fieldOf } from "./drafts.js";
import { encodeTyped } from "./typing.js";
import { type Found, waitUntil } from "./wait.js";

export type Match = string | RegExp;
export type ChannelRef = string | Channel;
type Where = Surface | Match;

interface Search {
  /** A thread, given by any of its messages, or a channel. */
  in?: Message | ChannelRef;
  privately?: boolean;
  timeoutMs?: number;
}

const DEFAULT_CHANNEL = "operations";

export const refOf = (channel: ChannelRef): string => (typeof channel === "string" ? channel : channel.id);
const shows = (value: unknown, match: Match): boolean =>
  typeof match === "string" ? textOf(value).includes(match) : textOf(value).search(match) >= 0;

/** A person as a test sees one: they find things by what is written on them, and wait for them to appear. */
export class Person {
  readonly id: string;
  readonly email: string;
  readonly #client: Client;
  readonly #drafts: Drafts;

  constructor(
    private readonly slack: Simulator,
    private readonly user: User,
  ) {
    this.id = user.id;
    this.email = user.profile.email ?? "";
    this.#client = new Client(slack, user);
    this.#drafts = new Drafts(slack.workspace, (file) => this.#client.upload(file));
  }

  messages(): Message[] {
    return this.slack.workspace.readableBy(this.user);
  }

  privateMessages(): Message[] {
    return this.messages().filter((message) => message.bot_id && this.#isPrivate(message));
  }

  modal(): View | undefined {
    return this.slack.workspace.modalsOf(this.id).at(-1);
  }

  home(): View | undefined {
    return this.slack.workspace.homes.get(this.id);
  }

  sees(): string {
    return textOf([this.messages(), this.home(), this.modal()]);
  }

  waitForMessage(match: Match, search: Search = {}): Promise<Message> {
    return this.#wait(
      `a message with ${String(match)}`,
      () => this.#fromBot(search).find((m) => shows(m, match)),
      search.timeoutMs,
    );
  }

  waitForButton(label: string, search: Search = {}): Promise<Message> {
    return this.#wait(
      `a "${label}" button`,
      () => this.#fromBot(search).find((m) => labelsOf(m).includes(label)),
      search.timeoutMs,
    );
  }

  waitForModal(match?: Match): Promise<View> {
    return this.#wait(`a modal with ${String(match ?? "a submit button")}`, () => {
      const modal = this.modal();
      return (match === undefined ? modal?.submit !== undefined : shows(modal, match)) && modal;
    });
  }

  waitForHome(match: Match): Promise<View> {
    return this.#wait(`an App Home with ${String(match)}`, () => shows(this.home(), match) && this.home());
  }

  command(line: string, { channel = DEFAULT_CHANNEL }: { channel?: ChannelRef } = {}): Promise<void> {
    this.#leaveModals();
    return this.#client.command(refOf(channel), line);
  }

  say(
    text: string,
    {
      channel = DEFAULT_CHANNEL,
      files = [],
      ...extras
    }: Extras & { channel?: ChannelRef; files?: Attachment[] } = {},
  ): Promise<Message> {
    return this.#client.post(refOf(channel), text, {
      ...extras,
      files: files.map((file) => this.#client.upload(file)),
    });
  }

  reply(
    to: Message,
    text: string,
    { files = [], ...extras }: Extras & { files?: Attachment[]; broadcast?: boolean } = {},
  ): Promise<Message> {
    const uploaded = files.map((file) => this.#client.upload(file));
    return this.#client.post(to.channel, text, {
      thread_ts: to.thread_ts ?? to.ts,
      files: uploaded,
      ...extras,
    });
  }

  dm(text: string, extras: Extras & { files?: Attachment[] } = {}): Promise<Message> {
    return this.say(text, { channel: this.slack.workspace.directChannel(this.id), ...extras });
  }

  mention(
    text: string,
    { channel, thread }: { channel?: ChannelRef; thread?: Message } = {},
  ): Promise<Message> {
    const line = `@threadrun ${text}`.trim();
    return thread ? this.reply(thread, line) : this.say(line, { channel });
  }

  edit(message: Message, text: string): Promise<void> {
    const edited = { user: this.id, ts: this.slack.workspace.nextTs() };
    return this.slack.activity.edit(message, { text: encodeTyped(this.slack.workspace, text), edited });
  }

  shortcut(message: Message, callbackId: string): Promise<void> {
    this.#leaveModals();
    return this.#client.shortcut(message, callbackId);
  }

  invite(channel: ChannelRef, name: string): Promise<void> {
    return this.#client.invite(refOf(channel), name);
  }

  async openHome(): Promise<View> {
    const before = this.home();
    this.#leaveModals();
    await this.#client.openApp("home");
    return this.#wait("the App Home", () => this.home() !== before && this.home());
  }

  async click(label: string, where?: Where, { near }: { near?: Match } = {}): Promise<void> {
    const [surface, placed] = await this.#locate(`"${label}" to click`, where, ({ blocks = [] }) => {
      const start = near === undefined ? 0 : blocks.findIndex((block) => shows(block, near));
      return (
        start >= 0 &&
        controlsOf({ blocks: blocks.slice(start) }).find((placed) => clickLabels(placed).includes(label))
      );
    });
    if (!("type" in surface && surface.type === "modal")) this.#leaveModals();
    if (placed.control.type !== "button") this.#drafts.enter(surface, placed, label);
    await this.#client.act(surface, placed, this.#drafts.of(surface));
  }

  async choose(label: string, answer: Answer, where?: Where): Promise<void> {
    const [surface, placed] = await this.#locate(`a field "${label}"`, where, (surface) =>
      fieldOf(surface, label),
    );
    this.#drafts.enter(surface, placed, answer);
    if (dispatches(placed.block)) await this.#client.act(surface, placed, this.#drafts.of(surface));
  }

  /** What a text field or a menu shows: the person's entry for as long as its ids last, else its initial value. */
  entered(label: string, where?: Where): string {
    for (const surface of this.#surfaces(where)) {
      const field = surface && fieldOf(surface, label);
      if (field) return textOf({ text: entryOf(field, this.#drafts.of(surface)) });
    }
    return prevent(`There is no field "${label}".`);
  }

  /** Returns errors by field label if the form stays open because of them. */
  async submit(answers: Record<string, Answer> = {}): Promise<FieldErrors | undefined> {
    const labels = Object.keys(answers);
    const view = await this.#wait(`a form with the fields [${labels.join(", ")}]`, () => {
      const modal = this.modal();
      return modal?.submit && labels.every((label) => fieldOf(modal, label)) && modal;
    });
    for (const [label, answer] of Object.entries(answers)) {
      const field = fieldOf(view, label);
      if (field) this.#drafts.enter(view, field, answer);
    }
    const errors = await this.#client.submit(view, this.#drafts.of(view));
    const labelFor = (id: string): string =>
      textOf(view.blocks.find((block) => block.block_id === id)?.label);
    return errors && Object.fromEntries(Object.entries(errors).map(([id, error]) => [labelFor(id), error]));
  }

  closeModal(): void {
    this.#client.close(this.modal() ?? prevent("No modal is open."));
  }

  /** A modal covers the window, so whoever acts elsewhere has closed it. */
  #leaveModals(): void {
    this.slack.workspace.setModals(this.id, []);
  }

  #locate(
    what: string,
    where: Where | undefined,
    pick: (surface: Surface) => Found<Placed>,
  ): Promise<[Surface, Placed]> {
    return this.#wait(what, (): Found<[Surface, Placed]> => {
      for (const surface of this.#surfaces(where)) {
        const placed = surface && pick(surface);
        if (placed) return [surface, placed];
      }
      return undefined;
    });
  }

  #surfaces(where?: Where): (Surface | undefined)[] {
    if (where === "home") return [this.home()];
    if (where === "modal") return [this.modal()];
    if (typeof where === "object" && !(where instanceof RegExp)) return [where];
    return [this.modal(), ...this.#fromBot({}), this.home()].filter(
      (surface) => where === undefined || shows(surface, where),
    );
  }

  /** Newest first, with direct messages last, as they mostly repeat a card from a thread. */
  #fromBot({ in: place, privately }: Search): Message[] {
    const isThread = typeof place === "object" && "ts" in place;
    const channel = isThread ? place.channel : place && this.slack.workspace.findChannel(refOf(place))?.id;
    const messages = (privately ? this.privateMessages() : this.messages())
      .filter((message) => message.bot_id && (!place || message.channel === channel))
      .filter((message) => !isThread || (message.thread_ts ?? message.ts) === (place.thread_ts ?? place.ts))
      .reverse();
    return privately
      ? messages
      : messages.sort((a, b) => Number(this.#isDirect(a)) - Number(this.#isDirect(b)));
  }

  #isDirect(message: Message): boolean {
    return this.slack.workspace.channel(message.channel).is_im;
  }

  #isPrivate(message: Message): boolean {
    return message.visibleTo !== undefined || this.#isDirect(message);
  }

  #wait<T>(what: string, look: () => Found<T>, timeoutMs?: number): Promise<T> {
    return waitUntil(
      this.slack,
      () => `${what}. ${this.user.real_name} sees:\n${this.sees().slice(-3000)}`,
      look,
      timeoutMs,
    );
  }
}
