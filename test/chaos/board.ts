// What Slack shows, read from the buttons on the bot's messages.
import { labelsOf, type Message, type Playground, textOf } from "../../playground/index.js";
import type { Post } from "./evidence.js";

export interface Card {
  run: string;
  request: string;
  /** In the thread and in direct messages. */
  copies: Message[];
}

const buttonsOf = ({ blocks = [] }: Message) =>
  blocks
    .flatMap(({ type, elements = [] }) => (type === "actions" ? elements : []))
    .filter(({ value }) => value);

export class Board {
  /** Runs whose result is posted. */
  readonly finished = new Set<string>();
  readonly #cards = new Map<string, Card>();
  /** A closed card has no buttons, so what each message is about is remembered. */
  readonly #topics = new Map<Message, Pick<Post, "run" | "card">>();
  readonly #threads = new Map<string, string>();

  constructor(private readonly slack: Playground) {}

  /** Returns the requests that are shown in a thread for the first time. */
  look() {
    const fresh: Card[] = [];
    for (const message of this.slack.messages()) {
      const [button] = this.#topics.has(message) ? [] : buttonsOf(message);
      if (!button) continue;
      const { run, request } = JSON.parse(button.value!);
      const isResult = message.thread_ts && labelsOf(message).includes("Follow up");
      const isRoot = !message.thread_ts && !message.channel.startsWith("D");
      if (!request && !isResult && !isRoot && message.thread_ts) continue;
      this.#topics.set(message, {
        run,
        card: request ?? (isResult ? "result" : isRoot ? "root" : undefined),
      });
      if (isRoot) this.#threads.set(message.ts, run);
      if (isResult) this.finished.add(run);
      if (!request) continue;
      const card: Card = this.#cards.get(`${run}/${request}`) ?? { run, request, copies: [] };
      this.#cards.set(`${run}/${request}`, card);
      if (message.thread_ts && !card.copies.some(({ thread_ts }) => thread_ts)) fresh.push(card);
      card.copies.push(message);
    }
    return fresh;
  }

  runOfThread({ thread_ts = "" }: Message) {
    return this.#threads.get(thread_ts);
  }

  posts(): Post[] {
    this.look();
    return this.slack
      .messages()
      .filter(({ bot_id }) => bot_id)
      .map((message) => ({
        channel: message.channel,
        thread: message.thread_ts,
        content: textOf(message),
        ...this.#topics.get(message),
        isOpen: buttonsOf(message).some(({ action_id }) => /^(request\.|run\.cancel)/.test(action_id)),
      }));
  }
}
