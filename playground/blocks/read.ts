import type { Block, Control, Option } from "../model.js";

type Node = Record<string, unknown>;

const SHOWN_KEYS = new Set(["text", "title", "alt_text", "initial_value"]);
const HIDDEN_KEYS = new Set(["metadata", "confirm", "profile", "stream"]);
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

const isNode = (value: unknown): value is Node => typeof value === "object" && value !== null;

export const decodeEntities = (text: string): string =>
  text.replaceAll(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] ?? entity);

/** What a reader sees in messages, views or blocks. Mentions stay as `<@U…>` and styles as typed. */
export function textOf(value: unknown): string {
  if (!isNode(value)) return "";
  if (value.type === "text") return String(value.text);
  if (value.type === "link") return String(value.text ?? value.url);
  if (value.type === "user") return `<@${String(value.user_id)}>`;
  if (value.type === "usergroup") return `<!subteam^${String(value.usergroup_id)}>`;
  if (value.type === "channel") return `<#${String(value.channel_id)}>`;
  if (value.type === "emoji") return `:${String(value.name)}:`;
  if (value.type === "date") return String(value.fallback ?? value.timestamp);
  if (/^rich_text_(section|quote|preformatted)$/.test(String(value.type)) && Array.isArray(value.elements)) {
    return value.elements.map(textOf).join("");
  }
  // Beside blocks, a message's own text is only for notifications.
  const hasBlocks = Array.isArray(value.blocks) && value.blocks.length > 0;
  return Object.entries(value)
    .filter(([key]) => !HIDDEN_KEYS.has(key) && !(hasBlocks && key === "text"))
    .map(([key, child]) =>
      typeof child === "string" && SHOWN_KEYS.has(key) ? decodeEntities(child) : textOf(child),
    )
    .filter(Boolean)
    .join("\n");
}

export function* nodesIn(value: unknown): Generator<Node> {
  if (!isNode(value)) return;
  yield value;
  for (const child of Object.values(value)) yield* nodesIn(child);
}

export function controlsIn(block: Block): Control[] {
  const elements = block.type === "actions" ? (block.elements ?? []) : [block.element ?? block.accessory];
  return elements.filter((element): element is Control => element !== undefined && element.type !== "image");
}

export const optionsOf = (control: Pick<Control, "options" | "option_groups">): Option[] =>
  control.options ?? control.option_groups?.flatMap((group) => group.options) ?? [];

export interface Placed {
  block: Block;
  control: Control;
}

export const controlsOf = (surface: { blocks?: Block[] }): Placed[] =>
  (surface.blocks ?? []).flatMap((block) => controlsIn(block).map((control) => ({ block, control })));

/** What a click can land on: a button's label, or the options of a menu that acts at once. */
export function clickLabels({ block, control }: Placed): string[] {
  if (block.type === "input") return [];
  return (control.text ? [control] : optionsOf(control)).map((item) => textOf(item.text));
}

export const labelsOf = (surface: { blocks?: Block[] }): string[] => controlsOf(surface).flatMap(clickLabels);
