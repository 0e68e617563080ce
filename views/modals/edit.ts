import { isDeepStrictEqual } from "node:util";
import type { Approval } from "../../engine/rules/state.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { textOf } from "../forms/controls.js";
import { context, paragraph } from "../text.js";
import type { AnswerDialog } from "./answers.js";

export function editDialog({ title, permits }: Approval): AnswerDialog {
  const isSingle = permits.filter((permit) => permit.editable).length === 1;
  const slots = permits.flatMap(({ tool, args, unknown = {}, editable = {} }, permit) =>
    Object.entries(editable).map(([name, field]) => {
      const { default: _, optional: __, ...schema } = field;
      const value = args[name];
      const label = isSingle ? name : `${name} (call ${permit + 1}, ${tool})`;
      // As the default, the present value is filled in, and stays if the field is left empty.
      const shown: JsonObject = { ...schema, title: label, ...(value !== undefined && { default: value }) };
      const expression = unknown[name];
      if (expression !== undefined) shown.description = `Leave this empty to keep ${textOf(expression)}`;
      return { key: isSingle ? name : label, permit, name, value, shown };
    }),
  );
  return {
    title: "Edit",
    submit: "Save and approve",
    intro: [
      paragraph(title),
      context("This makes a new request that carries your approval. Only the edited call can run."),
    ],
    schema: { type: "object", properties: Object.fromEntries(slots.map(({ key, shown }) => [key, shown])) },
    // The engine checks against the whole schema of the tool. A check here would add defaults that nobody saw.
    bounds: {},
    answerOf(values) {
      const edits = new Map<number, JsonObject>();
      for (const { key, permit, name, value } of slots) {
        const typed = values[key];
        if (typed === undefined || isDeepStrictEqual(typed, value)) continue;
        edits.set(permit, { ...edits.get(permit), [name]: typed });
      }
      return { type: "edit", edits: [...edits].map(([permit, args]) => ({ permit, args })) };
    },
  };
}
