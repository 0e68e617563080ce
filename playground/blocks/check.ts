import { isDeepStrictEqual } from "node:util";
import { refuse } from "../errors.js";
import type { Block, Control, View } from "../model.js";
import { newId } from "../workspace.js";
import { controlsIn, optionsOf, textOf } from "./read.js";
import { blocksSchema, problemsIn, viewSchema } from "./schema.js";

type Surface = "message" | "modal" | "home";

const MODAL_ONLY = ["number_input", "email_text_input", "url_text_input", "file_input"];
const MESSAGE_ONLY = ["markdown"];
const UNAVAILABLE: Record<Surface, string[]> = {
  message: MODAL_ONLY,
  modal: MESSAGE_ONLY,
  home: [...MODAL_ONLY, ...MESSAGE_ONLY, "datetimepicker"],
};
const MAX_MESSAGE_CHARACTERS = 13_000;
const MAX_VIEW_BYTES = 250_000;

export function acceptMessageBlocks(value: unknown): Block[] {
  const blocks = acceptBlocks(value, "message", "invalid_blocks");
  if (textOf(blocks).length > MAX_MESSAGE_CHARACTERS) refuse("msg_blocks_too_long");
  return blocks;
}

/** Returns the view with a new id and hash. */
export function acceptView(value: unknown, type: View["type"]): View {
  const problems = problemsIn(viewSchema, value, "view");
  if (problems.length > 0) refuse("invalid_arguments", ...problems);
  const view = value as View;
  if (view.type !== type) refuse("invalid_arguments", `view/type: must be ${type}`);
  if (Buffer.byteLength(JSON.stringify(view)) > MAX_VIEW_BYTES) refuse("view_too_large");
  const blocks = acceptBlocks(view.blocks, type, "invalid_arguments");
  if (type === "modal" && !view.submit && blocks.some((block) => block.type === "input")) {
    refuse("invalid_arguments", "view/submit: a modal with inputs needs a submit button");
  }
  return { callback_id: "", private_metadata: "", ...view, blocks, id: newId("V"), hash: newId("") };
}

function acceptBlocks(value: unknown, surface: Surface, code: string): Block[] {
  const malformed = problemsIn(blocksSchema, value, "blocks");
  if (malformed.length > 0) refuse(code, ...malformed);
  const blocks = structuredClone(value as Block[]);
  const problems = [...layoutProblems(blocks, surface)];
  if (problems.length > 0) refuse(code, ...problems);
  for (const block of blocks) {
    if (block.type === "markdown") delete block.block_id;
    else block.block_id ??= newId("b");
    for (const control of controlsIn(block)) control.action_id ??= newId("a");
  }
  return blocks;
}

function* layoutProblems(blocks: Block[], surface: Surface): Generator<string> {
  const markdown = blocks.filter(({ type }) => type === "markdown");
  const most = surface === "message" ? 50 : 100;
  if (blocks.length > most) yield `no more than ${most} blocks`;
  if (textOf(markdown).length > 12_000) yield "no more than 12000 characters of markdown";
  yield* repeats(
    "block_id",
    blocks.map((block) => block.block_id),
  );
  for (const block of blocks) {
    const controls = controlsIn(block);
    yield* repeats(
      "action_id",
      controls.map((control) => control.action_id),
    );
    for (const { type } of [block, ...controls]) {
      if (UNAVAILABLE[surface].includes(type)) yield `${type} is not available in a ${surface}`;
    }
    for (const control of controls) yield* optionProblems(control);
  }
}

function* optionProblems(control: Control): Generator<string> {
  const options = optionsOf(control);
  if (control.type.includes("static") && options.length === 0) yield `${control.type} needs options`;
  yield* repeats(
    "option value",
    options.map((option) => option.value),
  );
  for (const initial of [control.initial_option ?? control.initial_options ?? []].flat()) {
    if (!options.some((option) => isDeepStrictEqual(option, initial))) {
      yield `initial option ${JSON.stringify(initial)} is not one of the options`;
    }
  }
}

function* repeats(name: string, values: (string | undefined)[]): Generator<string> {
  const seen = new Set<string | undefined>();
  for (const value of values) {
    if (value !== undefined && seen.has(value)) yield `${name} "${value}" is used twice`;
    seen.add(value);
  }
}
