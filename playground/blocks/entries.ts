// What people enter in controls: its name in payloads, its initial value, and the checks of Slack's client.
import type { Block, Control, Entries } from "../model.js";
import { controlsOf, type Placed } from "./read.js";

const SELECTED: Record<string, string> = {
  static_select: "option",
  multi_static_select: "options",
  checkboxes: "options",
  users_select: "user",
  multi_users_select: "users",
  datepicker: "date",
  datetimepicker: "date_time",
};

export const takesMany = ({ type }: Control): boolean =>
  type.startsWith("multi_") || type === "checkboxes" || type === "file_input";

export function entryKey({ type }: Control): string {
  if (type === "file_input") return "files";
  return type in SELECTED ? `selected_${SELECTED[type]}` : "value";
}

export function entryOf({ block, control }: Placed, entries: Entries): unknown {
  const entered = entries[block.block_id ?? ""]?.[control.action_id];
  const entry = entered === undefined ? control[`initial_${SELECTED[control.type] ?? "value"}`] : entered;
  return (entry === "" ? null : entry) ?? (takesMany(control) ? [] : null);
}

export function withEntry(entries: Entries, { block, control }: Placed, entry: unknown): Entries {
  const id = block.block_id ?? "";
  return { ...entries, [id]: { ...entries[id], [control.action_id]: entry } };
}

export const dispatches = (block: Block): boolean => block.type !== "input" || block.dispatch_action === true;

export function stateOf(surface: { blocks?: Block[] }, entries: Entries): { values: Entries } {
  let values: Entries = {};
  for (const placed of controlsOf(surface)) {
    const { control } = placed;
    if (control.type === "button") continue;
    values = withEntry(values, placed, { type: control.type, [entryKey(control)]: entryOf(placed, entries) });
  }
  return { values };
}

/** Errors by block id. While there are any, Slack sends the app nothing. */
export function entryErrors(surface: { blocks: Block[] }, entries: Entries): Record<string, string> {
  const errors: Record<string, string> = {};
  for (const placed of controlsOf(surface).filter(({ block }) => block.type === "input")) {
    const error = errorIn(placed, entryOf(placed, entries));
    if (error) errors[placed.block.block_id ?? ""] = error;
  }
  return errors;
}

function errorIn({ block, control }: Placed, entry: unknown): string | undefined {
  if (entry === null || (Array.isArray(entry) && entry.length === 0)) {
    return block.optional ? undefined : "Please complete this required field.";
  }
  const most = control.max_selected_items ?? control.max_files ?? Infinity;
  if (Array.isArray(entry) && entry.length > most) return `Choose no more than ${most}.`;
  return typeof entry === "string" ? errorInText(control, entry) : undefined;
}

function errorInText(control: Control, text: string): string | undefined {
  const { type, min_length = 0, max_length = 3000, min_value, max_value } = control;
  if (text.length < min_length) return `Enter at least ${min_length} characters.`;
  if (text.length > max_length) return `Enter no more than ${max_length} characters.`;
  if (type === "email_text_input" && !/^[^\s@]+@[^\s@]+$/.test(text)) return "Enter an email address.";
  if (type === "url_text_input" && !URL.canParse(text)) return "Enter a URL.";
  if (type !== "number_input") return undefined;
  if (!/^-?\d*\.?\d+$/.test(text)) return "Enter a number.";
  if (!control.is_decimal_allowed && text.includes(".")) return "Enter a whole number.";
  if (Number(text) < Number(min_value)) return `Enter a number of at least ${min_value}.`;
  if (Number(text) > Number(max_value)) return `Enter a number of at most ${max_value}.`;
  return undefined;
}
