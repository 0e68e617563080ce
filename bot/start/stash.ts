import { randomUUID } from "node:crypto";
import type { Model } from "mongoose";
import type { Engine } from "../../engine/engine.js";
import type { Attachment } from "../../engine/rules/commands.js";
import { createRedactor, type Redactor } from "../../engine/secrets.js";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { modelOf } from "../../engine/store/database.js";

/** What someone has already said of the run that they want. */
export interface Prefill {
  inputs?: JsonObject;
  environment?: string;
  /** The message that the run starts from, and its files. */
  context?: string;
  attachments?: Attachment[];
}

interface StashRecord {
  _id: string;
  user: string;
  prefill: string;
  at: Date;
}

const LIFETIME_SECONDS = 24 * 3600;

/** Keeps a prefill between one dialog and the next: a message can be longer than a button or a modal may carry. */
export class Stash {
  readonly #records: Model<StashRecord>;
  readonly #redactor: Redactor;

  constructor({ database: { connection }, config }: Engine) {
    this.#redactor = createRedactor(config.secrets);
    this.#records = modelOf(connection, "prefills", [[{ at: 1 }, { expireAfterSeconds: LIFETIME_SECONDS }]]);
  }

  async put(user: string, prefill: Prefill): Promise<string> {
    const record = {
      _id: randomUUID(),
      user,
      prefill: stringifyJson(this.#redactor.json(prefill)),
      at: new Date(),
    };
    await this.#records.insertOne(record);
    return record._id;
  }

  /** Undefined once it has expired. */
  async get(user: string, id: string | undefined): Promise<Prefill | undefined> {
    if (!id) return {};
    const record = await this.#records.findOne({ _id: id, user }).lean();
    return record ? (parseJson(record.prefill) as Prefill) : undefined;
  }
}
