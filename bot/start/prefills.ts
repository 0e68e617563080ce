import { randomUUID } from "node:crypto";
import type { Connection, Model } from "mongoose";
import type { Attachment, Mention } from "../../engine/rules/commands.js";
import { createRedactor, type Redactor, type Secret } from "../../engine/secrets.js";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { modelOf } from "../../engine/store/database.js";

/** What a person wrote to the bot, and where. */
export type Said = Omit<Mention, "talk"> & { channel: string; thread: string; isDirect?: boolean };

/** What someone has already said of the run that they want. */
export interface Prefill {
  inputs?: JsonObject;
  environment?: string;
  /** The message that the run starts from, and its files. */
  context?: string;
  attachments?: Attachment[];
  /** A message that waits for a click, and the finished run that it would follow up. */
  pending?: { said: Said; run?: string };
}

interface PrefillRecord {
  _id: string;
  user: string;
  prefill: string;
  at: Date;
}

const LIFETIME_SECONDS = 24 * 3600;

/** Keeps a prefill between one dialog and the next: a message can be longer than a button or a modal may carry. */
export class Prefills {
  private readonly records: Model<PrefillRecord>;
  private readonly redactor: Redactor;

  constructor(connection: Connection, secrets: Secret[]) {
    this.redactor = createRedactor(secrets);
    this.records = modelOf(connection, "prefills", [[{ at: 1 }, { expireAfterSeconds: LIFETIME_SECONDS }]]);
  }

  async put(user: string, prefill: Prefill): Promise<string> {
    const _id = randomUUID();
    const text = stringifyJson(this.redactor.json(prefill));
    await this.records.insertOne({ _id, user, prefill: text, at: new Date() });
    return _id;
  }

  /** Undefined once it has expired. */
  async get(user: string, id: string | undefined): Promise<Prefill | undefined> {
    if (!id) return {};
    const record = await this.records.findOne({ _id: id, user }).lean();
    return record ? (parseJson(record.prefill) as Prefill) : undefined;
  }
}
