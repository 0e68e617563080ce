import type { Attachment } from "../../engine/rules/commands.js";
import { codeOf } from "../errors.js";
import { Interaction, type Services } from "../interaction.js";
import { decodeText } from "../text.js";
import { whisper, type Words } from "../whisper.js";

export interface SlackFile {
  id?: string;
  name?: string;
  size?: number;
  mimetype?: string;
  url_private_download?: string;
  file_access?: string;
}

/** What a `message` event, an `app_mention` event and a message in a thread's history have in common. */
export interface SlackMessage {
  channel: string;
  ts?: string;
  thread_ts?: string;
  channel_type?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  text?: string;
  files?: SlackFile[];
  edited?: unknown;
}

export type Written = SlackMessage & { ts: string; user: string };

const writtenSubtypes = [undefined, "file_share", "thread_broadcast", "me_message"];

export function isWrittenByPerson(message: SlackMessage): message is Written {
  const { subtype, ts, user, bot_id } = message;
  return writtenSubtypes.includes(subtype) && !!ts && !!user && user !== "USLACKBOT" && !bot_id;
}

/** A person's message. */
export class Incoming extends Interaction {
  declare readonly channel: string;
  readonly ts: string;
  readonly threadTs?: string;
  /** As its writer saw it, without a leading mention of the bot. */
  readonly text: string;
  /** The same, in Slack's encoding. */
  readonly encodedText: string;
  /** It mentions the bot, or is a direct message to it. */
  readonly isAddressed: boolean;
  readonly #files: SlackFile[];

  constructor(services: Services, message: Written, botUser: string) {
    const { channel, ts, user, text = "" } = message;
    const thread = message.thread_ts === ts ? undefined : message.thread_ts;
    const isDirect = message.channel_type === "im";
    // Slack sends a mention as two events with different ids, so the message itself is the identity.
    super(services, { user, id: `${channel}/${ts}`, place: { channel, thread, isDirect } });
    const mention = `<@${botUser}(\\|[^<>]*)?>`;
    this.ts = ts;
    this.threadTs = thread;
    this.encodedText = text.replace(new RegExp(`^\\s*${mention}[\\s,:]*`), "");
    this.text = decodeText(this.encodedText);
    this.isAddressed = isDirect || new RegExp(mention).test(text);
    this.#files = message.files ?? [];
  }

  attachments(): Promise<Attachment[]> {
    return Promise.all(
      this.#files.map(async (given) => {
        const { id = "" } = given;
        // A file from another workspace arrives as a stub, without name or size.
        const isStub = given.file_access === "check_file_info";
        const file = (isStub && (await this.#lookUp(id))) || given;
        const { name = id, size = 0, url_private_download: url, mimetype: mimeType } = file;
        return { name, size, source: { id, ...(url && { url }), ...(mimeType && { mimeType }) } };
      }),
    );
  }

  /** If Slack refuses, the stub goes on, and the thread then says that the download failed. */
  async #lookUp(file: string): Promise<SlackFile | undefined> {
    try {
      return (await this.services.slack.prompt.files.info({ file })).file;
    } catch (error) {
      if (codeOf(error)) return undefined;
      throw error;
    }
  }

  /** In a direct message the answer can be a message that stays. */
  protected override deliver(words: Words): Promise<void> {
    return whisper(this.services, this.user, this.isDirect ? {} : this.arrival.place, words);
  }
}
