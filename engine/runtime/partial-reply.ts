import type { Logger } from "pino";
import type { Unfinished } from "../rules/commands.js";
import { collectionOf, type Database, ofRun } from "../store/database.js";

/** A reply that is whole by then is never shown in parts, which costs Slack calls. */
const FIRST_SAVE_MS = 50;
const SAVE_EVERY_MS = 300;

export async function unfinishedIn({ drafts }: Database, run: string): Promise<Unfinished> {
  const records = await drafts.find({ _id: ofRun(run) }).lean();
  return Object.fromEntries(records.map(({ step, text }) => [step, text]));
}

/** Keeps what a model is writing where the process that talks to Slack can read it. */
export class PartialReply {
  private text = "";
  private timer: NodeJS.Timeout | undefined;
  private saved: Promise<unknown> | undefined;

  constructor(
    private readonly database: Database,
    private readonly run: string,
    private readonly step: string,
    private readonly logger: Logger,
    /** Tells this process, which then need not read it back. */
    private readonly announce: (text: string) => void,
  ) {}

  write(text: string): void {
    this.text = text;
    this.timer ??= setTimeout(() => this.save(), this.saved ? SAVE_EVERY_MS : FIRST_SAVE_MS);
  }

  discard(): void {
    clearTimeout(this.timer);
    if (this.saved) this.after(() => this.database.drafts.deleteOne({ _id: `${this.run}/${this.step}` }));
  }

  private save(): void {
    const { run, step } = this;
    const _id = `${run}/${step}`;
    this.announce(this.text);
    this.after(() => {
      this.timer = undefined;
      const record = { run, step, text: this.text, updatedAt: new Date() };
      return collectionOf(this.database.drafts).updateOne({ _id }, { $set: record }, { upsert: true });
    });
  }

  // A partial reply is provisional, so losing one costs nothing but a jump in the streamed text.
  private after(write: () => Promise<unknown>): void {
    this.saved = (this.saved ?? Promise.resolve())
      .then(write)
      .catch((error: unknown) => this.logger.debug({ err: error }, "Could not save a partial reply"));
  }
}
