// People answer what Slack shows them. Whoever has been acknowledged never tries again, so a lost answer shows.
import { setTimeout as sleep } from "node:timers/promises";
import { labelsOf, type Message, type Person, textOf } from "../../playground/index.js";
import type { Board, Card } from "./board.js";
import { type Order, stepIn } from "./evidence.js";
import { ADMIN, OUTSIDER } from "./project.js";
import type { Random } from "./random.js";
import type { World } from "./world.js";

/** The product acknowledges an unfinished click after 2.5 s, and says privately that it is not recorded yet. */
const IN_TIME = 2400;
const PATIENCE = 3000;

const shows = (message: Message, label: string) => labelsOf(message).includes(label);

export class People {
  readonly #hands = new Map<string, Promise<unknown>>();
  readonly #asked = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly board: Board,
  ) {}

  async watch() {
    for (; !this.world.isOver(); await sleep(250)) {
      for (const card of this.board.look()) void this.world.meanwhile(this.#answer(card));
      this.#replyToQuestions();
    }
  }

  #orderOf(run: string) {
    return this.world.seen.orders.find((order) => order.run === run);
  }

  async #answer(card: Card): Promise<unknown> {
    const offers = (label: string) => card.copies.some((copy) => shows(copy, label));
    const order = this.#orderOf(card.run);
    const random = this.world.random(`${order?.label}/${card.request}`);
    if (offers("It happened")) return this.#recover(card, order, random);
    if (offers("Send anyway"))
      return this.#insist(card, order?.initiator ?? ADMIN, random.pick(["Send anyway", "Fail task"]), random);
    if (offers("No, it did not")) {
      const label = this.#hasWritten(card) ? "Yes, it happened" : "No, it did not";
      return this.#insist(card, order?.initiator ?? ADMIN, label, random);
    }
    if (this.world.isOver() || !card.copies.some((copy) => labelsOf(copy).length)) return;
    // The card can be quicker than the answer to the start.
    if (!order) return sleep(500).then(() => this.#answer(card));
    await sleep(random.below(order.kind === "expiring" ? 5000 : 1000));
    if (offers("Approve")) return this.#decide(card, order, random);
    if (order.kind === "form") return this.#insist(card, order.initiator, "Answer", random);
    if (offers("Try again")) return this.#insist(card, order.initiator, "Try again", random);
  }

  async #decide(card: Card, { kind, initiator, approvers }: Order, random: Random) {
    if (random.chance(0.15)) await this.#press(card, random.pick([initiator, OUTSIDER]), "Approve", random);
    if (kind === "unanswered") return;
    const isRace = kind === "quorum" || random.chance(0.6);
    await Promise.all(
      approvers
        .slice(0, isRace ? 2 : 1)
        .map((user) => this.#insist(card, user, random.chance(0.2) ? "Reject" : "Approve", random)),
    );
  }

  #hasWritten(card: Card) {
    const asked = stepIn(textOf(card.copies));
    return this.world.writes().some(({ run, step }) => run === card.run && step === asked);
  }

  /** They look in the system that was called, and now and then choose otherwise. */
  #recover(card: Card, order: Order | undefined, random: Random) {
    const hasHappened = textOf(card.copies).includes("clusters.select")
      ? this.world.visits().some(({ run }) => run === card.run)
      : this.#hasWritten(card);
    const mayFail = order?.kind === "wait" || order?.kind === "approval";
    const label =
      mayFail && random.chance(0.15)
        ? "Fail task"
        : hasHappened && random.chance(0.8)
          ? "It happened"
          : "Send again";
    return this.#insist(card, order?.initiator ?? ADMIN, label, random);
  }

  /** One reply for each run, whether or not a server hears it, and though a frozen one may post the question again. */
  #replyToQuestions() {
    const { slack, seen, newWord, meanwhile } = this.world;
    for (const message of slack.messages()) {
      if (!message.thread_ts || !message.text.startsWith("Answer needed")) continue;
      const order = this.#orderOf(this.board.runOfThread(message) ?? "");
      if (order?.kind !== "question" || this.#asked.has(order.run)) continue;
      this.#asked.add(order.run);
      const word = newWord();
      seen.words.push({ from: "reply", word, run: order.run });
      void meanwhile(slack.as(order.initiator).reply(message, word));
    }
  }

  async #insist(card: Card, user: string, label: string, random: Random) {
    const isOpen = () =>
      !this.world.isOver() && card.copies.some((copy) => copy.thread_ts && shows(copy, label));
    while (isOpen() && !(await this.#press(card, user, label, random))) await sleep(PATIENCE);
  }

  /** One thing at a time for each person, so that what they are told belongs to that click. */
  #press(card: Card, user: string, label: string, random: Random) {
    const pressed = (this.#hands.get(user) ?? Promise.resolve()).then(async () => {
      const own = card.copies.filter(
        ({ thread_ts, channel }) => thread_ts ?? channel === `D${user.slice(1)}`,
      );
      const copy = structuredClone(random.pick(own));
      if (!shows(copy, label)) return false;
      const { run, request } = card;
      const click = { run, request, user, label, shown: textOf(copy), at: Date.now(), isAcknowledged: false };
      this.world.seen.clicks.push(click);
      click.isAcknowledged = await this.#act(this.world.slack.as(user), copy, label, run).catch(() => false);
      return click.isAcknowledged;
    });
    this.#hands.set(user, pressed);
    return pressed;
  }

  async #act(person: Person, copy: Message, label: string, run: string) {
    const click = () => person.click(label, copy);
    if (label !== "Reject" && label !== "Answer") return this.#goesThrough(person, !copy.thread_ts, click);
    await click();
    if (!person.modal()?.submit) return false;
    const word = this.world.newWord();
    const submit = () => person.submit(label === "Answer" ? { word } : {});
    const isTaken = (await this.#goesThrough(person, false, submit)) && !person.modal();
    if (isTaken && label === "Answer") this.world.seen.words.push({ from: "form", word, run });
    return isTaken;
  }

  /** Words that a fault kept from the person count as said. A response URL does not show whom it answers. */
  async #goesThrough(person: Person, isDirect: boolean, act: () => Promise<unknown>) {
    const { calls } = this.world.slack;
    const [before, startedAt] = [calls.length, performance.now()];
    await act();
    const told = calls
      .slice(before)
      .filter(({ method, args }) =>
        method === "response_url" ? isDirect : method === "chat.postEphemeral" && args.user === person.id,
      );
    const isInTime = performance.now() - startedAt < IN_TIME;
    // A slow click is answered in a dialog.
    const dialog = person.modal();
    if (dialog && !textOf(dialog).includes("This is now recorded")) return false;
    return isInTime && told.every(({ args }) => String(args.text).startsWith("Your approval is recorded"));
  }
}
