import { takesMany, withEntry } from "../blocks/entries.js";
import { controlsOf, optionsOf, type Placed, textOf } from "../blocks/read.js";
import { prevent } from "../errors.js";
import { type Entries, keyOf, type SlackFile } from "../model.js";
import type { Workspace } from "../workspace.js";
import type { Attachment, Surface } from "./client.js";

export type Answer = string | number | boolean | Date | null | string[] | Attachment | Attachment[];

const labelOf = ({ block, control }: Placed): string =>
  textOf(block.label ?? control.placeholder ?? block.text);
export const fieldOf = (surface: Surface, label: string): Placed | undefined =>
  controlsOf(surface).find((placed) => labelOf(placed).toLowerCase() === label.toLowerCase());
const draftKey = (surface: Surface): string => ("ts" in surface ? keyOf(surface) : surface.id);

/** What a person has entered so far, made from answers as a test writes them: labels, names and plain values. */
export class Drafts {
  readonly #entries = new Map<string, Entries>();

  constructor(
    private readonly workspace: Workspace,
    private readonly upload: (file: Attachment) => SlackFile,
  ) {}

  of(surface: Surface): Entries {
    return this.#entries.get(draftKey(surface)) ?? {};
  }

  enter(surface: Surface, placed: Placed, answer: Answer): void {
    const items = answer === null || (answer === false && takesMany(placed.control)) ? [] : [answer].flat();
    const entries = items.map((item) => this.#entryFor(placed, item));
    const entry = takesMany(placed.control) ? entries : (entries[0] ?? null);
    this.#entries.set(draftKey(surface), withEntry(this.of(surface), placed, entry));
  }

  #entryFor(placed: Placed, item: string | number | boolean | Date | Attachment): unknown {
    const { type } = placed.control;
    if (item instanceof Date) return Math.floor(item.getTime() / 1000);
    if (typeof item === "object") return this.upload(item);
    const text = String(item);
    if (type === "datetimepicker") return typeof item === "number" ? item : Date.parse(text) / 1000;
    if (type.includes("users")) return this.workspace.user(text).id;

    const options = optionsOf(placed.control);
    if (options.length === 0) return text;
    if (item === true && type === "checkboxes") return options[0];
    const spellings = typeof item === "boolean" ? [text, item ? "yes" : "no"] : [text.toLowerCase()];
    const option =
      options.find((option) => textOf(option.text) === text) ??
      options.find(
        (option) => spellings.includes(textOf(option.text).toLowerCase()) || option.value === text,
      );
    return (
      option ??
      prevent(
        `"${labelOf(placed)}" has no option "${text}". It has: ${options.map((o) => textOf(o.text)).join(", ")}.`,
      )
    );
  }
}
