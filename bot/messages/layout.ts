// Writes the blocks and attachments of a message as one text in Slack's encoding, which `decodeText` then reads.
import { escape } from "../../views/text.js";
import type { SlackFile } from "./attachments.js";

/** A block, or anything inside one. Slack keeps adding kinds, so every key is optional. */
export interface Element {
  type?: string;
  text?: string | Element;
  title?: string | Element;
  subtitle?: Element;
  body?: Element;
  elements?: Element[];
  fields?: Element[];
  accessory?: Element;
  rows?: (Element | null)[][];
  style?: string | Partial<Record<keyof typeof marks, boolean>>;
  indent?: number;
  offset?: number;
  url?: string;
  title_url?: string;
  alt_text?: string;
  user_id?: string;
  channel_id?: string;
  usergroup_id?: string;
  range?: string;
  name?: string;
  value?: string | number;
  fallback?: string;
  timestamp?: number;
}

export interface Content {
  text?: string;
  blocks?: Element[];
  attachments?: SlackAttachment[];
  files?: SlackFile[];
}

/** What Slack shows under a message: a forward, a pasted table, a link's preview or an app's older layout. */
export interface SlackAttachment extends Content {
  is_share?: boolean;
  is_msg_unfurl?: boolean;
  is_app_unfurl?: boolean;
  from_url?: string;
  original_url?: string;
  author_name?: string;
  pretext?: string;
  title?: string;
  title_link?: string;
  fields?: { title?: string; value?: string }[];
  actions?: Element[];
  footer?: string;
  fallback?: string;
  message_blocks?: { message?: Content }[];
}

const marks = { code: "`", strike: "~", italic: "_", bold: "*" };

export const lines = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n");

const linked = (url: string | undefined, label: string): string =>
  url ? `<${escape(url).replaceAll("|", "%7C")}${label && `|${label}`}>` : label;

const each = (elements: Element[] = []): string[] => elements.map(write).filter(Boolean);

const inline = ({ elements }: Element): string => each(elements).join("");

function styled({ style }: Element, text: string): string {
  if (typeof style !== "object" || !text.trim()) return text;
  return Object.entries(marks).reduce(
    (inner, [name, mark]) => (style[name as keyof typeof marks] ? mark + inner + mark : inner),
    text,
  );
}

function list({ elements = [], style, indent = 0, offset = 0 }: Element): string {
  const bullet = (index: number): string => (style === "ordered" ? `${offset + index + 1}.` : "•");
  return lines(elements.map((item, index) => `${"  ".repeat(indent)}${bullet(index)} ${write(item)}`));
}

function table({ rows = [] }: Element): string {
  const cellOf = (cell: Element | null): string => write(cell).replaceAll("\n", " ");
  return lines(rows.map((row) => row.map(cellOf).join(" | ")));
}

function write(element: Element | string | null | undefined): string {
  if (!element) return "";
  if (typeof element === "string") return escape(element);
  const { text, title, elements } = element;
  switch (element.type ?? "") {
    case "mrkdwn":
    case "markdown":
      return typeof text === "string" ? text : "";
    case "text":
      return styled(element, write(text));
    case "raw_number":
      return write(text ?? String(element.value));
    case "link":
    case "message_mention":
      return linked(element.url, write(text));
    case "user":
      return `<@${element.user_id}>`;
    case "channel":
      return `<#${element.channel_id}>`;
    case "usergroup":
      return `<!subteam^${element.usergroup_id}>`;
    case "broadcast":
      return `@${element.range}`;
    case "emoji":
      return `:${element.name}:`;
    case "color":
      return String(element.value);
    case "date":
      return write(element.fallback ?? new Date((element.timestamp ?? 0) * 1000).toJSON());
    case "rich_text":
      return lines(each(elements).map((part) => part.replace(/\n$/, "")));
    case "rich_text_section":
      return inline(element);
    case "rich_text_list":
      return list(element);
    case "rich_text_quote":
      return inline(element).replace(/^/gm, "&gt; ");
    case "rich_text_preformatted":
      return `\`\`\`\n${inline(element)}\n\`\`\``;
    case "table":
    case "data_table":
      return table(element);
    case "context":
      return each(elements).join(" ");
    case "image":
      return `[image: ${write(title ?? element.alt_text)}]`;
    // A button says something only when it leads somewhere.
    case "button":
      return element.url ? linked(element.url, write(text)) : "";
    default:
      return lines([
        linked(element.title_url, write(title)),
        ...[element.subtitle, text, element.body].map(write),
        ...each(element.fields),
        ...each(elements),
        write(element.accessory),
      ]);
  }
}

/** Rich text is the message's `text` again, with more detail. Beside other blocks, `text` may say something of its own. */
export function bodyOf({ text = "", blocks = [] }: Content): string {
  const shown = lines(each(blocks));
  const isRepeated = shown && (blocks.some(({ type }) => type === "rich_text") || shown.includes(text));
  return isRepeated ? shown : lines([text, shown]);
}

export function attachmentText(attachment: SlackAttachment): string {
  const { pretext, title = "", title_link, fields = [], actions, footer, fallback } = attachment;
  const blocks = [
    ...(attachment.message_blocks ?? []).flatMap(({ message }) => message?.blocks ?? []),
    ...(attachment.blocks ?? []),
  ];
  const shown = lines([
    pretext,
    // A title may be a link already.
    title.includes("<") ? title : linked(title_link, title),
    bodyOf({ text: attachment.text, blocks }),
    ...fields.map((field) => [field.title, field.value].filter(Boolean).join(": ")),
    ...(attachment.attachments ?? []).map(attachmentText),
    ...each(actions),
  ]);
  return lines([shown || fallback, footer]);
}
