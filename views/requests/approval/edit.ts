import { isDeepStrictEqual } from "node:util";
import { omit } from "es-toolkit/object";
import type { Approval } from "../../../engine/rules/state.js";
import type { Json, JsonObject } from "../../../engine/workflow/types.js";
import { conditionText } from "../../conditions.js";
import { INPUT_LIMIT, textOf } from "../../forms/controls.js";
import { codes, context, listOf, paragraph, preformatted, TEXT_LIMIT, truncate } from "../../text.js";
import { boundValuesText } from "../../thread/permit.js";
import type { AnswerDialog } from "../../modals/answers.js";

export function editDialog({ title, permits }: Approval): AnswerDialog {
  const tools = permits.filter((permit) => permit.editable).map((permit) => permit.tool);
  const limits = permits.flatMap(({ editable, editBound }) =>
    editable && editBound ? conditionText(editBound, 400) : [],
  );
  const values = [
    ...new Set(permits.flatMap(({ editValues }) => (editValues ? boundValuesText(editValues) : []))),
  ];
  const slots = permits.flatMap(({ tool, args, unknown = {}, editable = {}, editBound }, permit) =>
    Object.entries(editable).map(([name, { default: _, optional: __, ...schema }]) => {
      const key = tools.length === 1 ? name : `${name} (call ${permit + 1}, ${tool})`;
      const [value, expression] = [args[name], unknown[name]];
      // The tool's own range, shown beside the workflow's narrower one, would contradict it.
      const range = editBound?.includes(`args.${name}`) ? ["minimum", "maximum"] : [];
      const field: JsonObject = { ...omit(schema, range), title: key };
      if (value !== undefined) field.default = value;
      if (expression !== undefined) field.description = `Leave this empty to keep ${textOf(expression)}`;
      return { key, permit, name, value, field };
    }),
  );
  return {
    title: "Edit",
    submit: "Save and approve",
    intro: [
      paragraph(title),
      context(
        codes([...new Set(tools)], 5),
        "Saving counts as your approval of the edited call. The call as it was proposed will not run.",
      ),
      ...(limits.length > 0
        ? [context(`The workflow allows it only if ${listOf([...new Set(limits)], 5, " and ")}`)]
        : []),
      ...(values.length > 0 ? [preformatted(truncate(values.join("\n"), TEXT_LIMIT))] : []),
    ],
    schema: {
      type: "object",
      properties: Object.fromEntries(slots.map(({ key, field }) => [key, field])),
      // An empty field keeps its value, which someone who had emptied it would then approve unawares.
      required: slots.filter(({ value }) => isShown(value)).map(({ key }) => key),
    },
    // The engine checks against the tool's whole schema. A check here would add defaults that nobody saw.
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

/** Lists are left out, since an emptied list is read as one. */
function isShown(value: Json = null): boolean {
  return value !== null && value !== "" && !Array.isArray(value) && textOf(value).length <= INPUT_LIMIT;
}
