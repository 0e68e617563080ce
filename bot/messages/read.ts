// The one reader of Slack messages, for every way in.
import type { Attachment } from "../../engine/rules/commands.js";
import { escape, truncate } from "../../views/text.js";
import type { Services } from "../services.js";
import { decodeText } from "../text.js";
import { attachmentsOf } from "./attachments.js";
import { attachmentText, bodyOf, type Content, lines, type SlackAttachment } from "./layout.js";

export interface ReadableMessage extends Content {
  user?: string;
  bot_id?: string;
  username?: string;
  bot_profile?: { name?: string };
}

interface Quotation {
  source: string;
  text: string;
}

/** What a person sees in a message. */
export interface Reading {
  /** What its writer typed or pasted, without a leading mention of the bot. Empty for an app's post. */
  text: string;
  /** The words of others: forwards, previews of links, and all of an app's post. */
  quoted: Quotation[];
  attachments: Attachment[];
}

type Readers = Pick<Services, "slack" | "directory">;

/** As much as Slack lets a person type. */
const MAX_TEXT = 40_000;
/** For all of a message's quotations together. */
const MAX_QUOTED = 20_000;
/** Each may cost a call to Slack. Further mentions keep their ids. */
const MAX_NAMES = 50;

const mention = /<(@|#|!subteam\^)(\w+)(?:\|[^<>]*)?>/g;

export async function readMessage(readers: Readers, message: ReadableMessage): Promise<Reading> {
  const { userId: bot } = await readers.slack.identity();
  const { own, others } = partsOf(message);
  const typed = own.replace(new RegExp(`^\\s*<@${bot}(\\|[^<>]*)?>[\\s,:]*`), "");
  const forwardedFiles = (message.attachments ?? []).filter(isForward).flatMap(({ files }) => files ?? []);
  const [names, attachments] = await Promise.all([
    namesIn(readers, lines([typed, ...others.map(({ text }) => text)]), message.user),
    attachmentsOf(readers.slack, [...(message.files ?? []), ...forwardedFiles]),
  ]);
  const decode = (text: string): string =>
    decodeText(text.replace(mention, (token) => names.get(token) ?? token));
  let room = MAX_QUOTED;
  const quoted = others.map(({ source, text }) => {
    const kept = cut(decode(text), Math.max(room, 0));
    room -= kept.length;
    return { source, text: kept };
  });
  return { text: cut(decode(typed), MAX_TEXT), quoted, attachments };
}

/** For a place where all of a message counts as outside words, such as a run's context. */
export const asOneText = ({ text, quoted }: Pick<Reading, "text" | "quoted">): string =>
  lines([text, ...quoted.map((quotation) => `From ${quotation.source}:\n${quotation.text}`)]);

const isForward = ({ is_share, is_msg_unfurl }: SlackAttachment): boolean => !!(is_share || is_msg_unfurl);

const isPreview = ({ from_url, original_url, is_app_unfurl }: SlackAttachment): boolean =>
  !!(from_url || original_url || is_app_unfurl);

const isPastedTable = ({ blocks = [] }: SlackAttachment): boolean =>
  blocks.length > 0 && blocks.every(({ type }) => type === "table");

/** Slack leaves a table out of the message's `text`. */
export const hasTable = ({ blocks = [], attachments = [] }: Content): boolean =>
  blocks.some(({ type }) => type === "table") || attachments.some(isPastedTable);

/** Its owner chooses a name freely, and a source is shown outside the quotation's frame. */
export const plainName = (name: string): string =>
  truncate(name.replace(/[^\p{L}\p{N}.'_-]+/gu, " ").trim(), 40);

/** Undefined for a part of the message itself. */
function sourceOf(attachment: SlackAttachment, isByApp: boolean): string | undefined {
  const { author_name: author } = attachment;
  if (isForward(attachment)) return `a forwarded message${author ? ` by ${plainName(author)}` : ""}`;
  if (isPreview(attachment)) return "the preview of a link";
  return isByApp || isPastedTable(attachment) ? undefined : "an attachment to a message";
}

/** Both are in Slack's encoding still. */
function partsOf(message: ReadableMessage): { own: string; others: Quotation[] } {
  const isByApp = !!message.bot_id || !message.user || message.user === "USLACKBOT";
  const body = [bodyOf(message)];
  const others: Quotation[] = [];
  for (const attachment of message.attachments ?? []) {
    const [source, text] = [sourceOf(attachment, isByApp), attachmentText(attachment)];
    if (!source) body.push(text);
    else if (text) others.push({ source, text });
  }
  const text = lines(body);
  if (!isByApp || !text) return { own: text, others };
  const app = plainName(message.username ?? message.bot_profile?.name ?? "") || "an app";
  return { own: "", others: [{ source: `a post by ${app}`, text }, ...others] };
}

/** From each mention to its name. One that Slack will not name is left out, since the message matters more. */
async function namesIn({ directory }: Readers, text: string, writer = ""): Promise<Map<string, string>> {
  const nameOf = async (kind: string, id: string): Promise<string | undefined> => {
    if (kind === "@") return (await directory.profiles.one(id))?.name;
    if (kind === "#") return directory.channels.nameFor(id, writer);
    return (await directory.userGroups.recent()).find((group) => group.id === id)?.names.at(1);
  };
  const mentions = new Map([...text.matchAll(mention)].map(([token, ...rest]) => [token, rest]));
  const names = new Map<string, string>();
  await Promise.all(
    [...mentions].slice(0, MAX_NAMES).map(async ([token, [kind = "", id = ""]]) => {
      const name = await nameOf(kind, id).catch(() => undefined);
      if (name) names.set(token, (kind === "#" ? "#" : "@") + escape(name));
    }),
  );
  return names;
}

function cut(text: string, most: number): string {
  if (text.length <= most) return text;
  const rest = (text.length - most).toLocaleString("en");
  return lines([
    most > 0 ? truncate(text, most + 1) : "",
    `[${rest} more characters of this message were cut.]`,
  ]);
}
