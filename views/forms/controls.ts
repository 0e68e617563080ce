// Which control each field of a JSON Schema gets. The renderer and the reader both go by this.
import { createHash } from "node:crypto";
import { checkValues, schemaOf } from "../../engine/workflow/fields/fields.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { isObject } from "../../engine/workflow/json.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";

export interface Choice {
  /** The option's value in Slack. */
  key: string;
  label: string;
  value: Json;
}

/** The formats of a string that have a control of their own. */
const formats = ["date", "date-time", "email", "uri", "user", "code", "file"] as const;

export type ControlKind =
  | (typeof formats)[number]
  | "text"
  | "number"
  | "checkbox"
  | "choice"
  | "choices"
  | "users"
  | "files"
  | "json";

export interface Control {
  /** Undefined for the one that takes, as JSON, the fields that a modal has no room for. */
  name?: string;
  blockId: string;
  label: string;
  kind: ControlKind;
  field: JsonObject;
  isRequired: boolean;
  /** Left blank, it gives an empty text and not its default. */
  isBlankText?: boolean;
  choices: Choice[];
}

export const ACTION_ID = "value";
export const OPTION_LIMIT = 75;
export const INPUT_LIMIT = 3000;
/** A modal has 100 blocks; the rest are for what surrounds the form. */
const MOST_CONTROLS = 80;
/** A modal has 250 kB. Choices past this share of it are typed, not picked. */
const BYTES_FOR_CHOICES = 140_000;
const BYTES_PER_OPTION = 70;

export function blockIdOf(name: string): string {
  return `field.${name.length > 200 ? createHash("sha256").update(name).digest("hex") : name}`;
}

/** Marks the form of a workflow's own fields. Its expressions rely on a value for each that has a default. */
export const workflowForm = (schema: JsonObject): JsonObject => ({ ...schema, fillsDefaults: true });

/** A default must not come back unseen: an emptied text is empty, and what cannot be empty must be filled in. */
function withoutHiddenDefault(control: Control): Control {
  const { kind, field } = control;
  if (field.default == null || textOf(field.default).length > INPUT_LIMIT) return control;
  // An emptied list is read as one, and an upload's hint names its default.
  if (["choices", "users", "file", "files"].includes(kind)) return control;
  const takesEmpty = ["text", "code"].includes(kind) && checkValues(schemaOf({ field }), { field: "" }).ok;
  return takesEmpty ? { ...control, isBlankText: true } : { ...control, isRequired: true };
}

export function controlsOf(schema: JsonObject): Control[] {
  const required = new Set(listOf(schema.required));
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : {});
  let room = BYTES_FOR_CHOICES;
  const controls = fields.slice(0, MOST_CONTROLS).map(([name, given]): Control => {
    const field = withoutNull(isObject(given) ? given : {});
    const isRequired = required.has(name);
    const offered = choicesOf(field.type === "array" ? itemsOf(field) : field, isRequired);
    const size = offered.reduce((sum, choice) => sum + sizeOf(choice), 0);
    const choices = size <= room ? offered : [];
    if (choices.length > 0) room -= size;
    const label = typeof field.title === "string" && field.title.trim() ? field.title : name;
    const kind = kindOf(field, choices);
    const control = { name, blockId: blockIdOf(name), label, kind, field, isRequired, choices };
    return schema.fillsDefaults ? withoutHiddenDefault(control) : control;
  });
  const rest = fields.slice(MOST_CONTROLS).map(([name]) => name);
  if (rest.length === 0) return controls;
  const field = { type: "object", description: `An object with: ${rest.join(", ")}` };
  const isRequired = rest.some((name) => required.has(name));
  return [
    ...controls,
    { blockId: "field", label: "Other fields", kind: "json", field, isRequired, choices: [] },
  ];
}

export const textOf = (value: Json): string => (typeof value === "string" ? value : stringifyJson(value));

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

const itemsOf = ({ items }: JsonObject): JsonObject => (isObject(items) ? items : {});

const sizeOf = ({ key, label }: Choice): number =>
  BYTES_PER_OPTION + Buffer.byteLength(key + label.slice(0, OPTION_LIMIT));

/** Generated schemas spell an optional field as "this, or null". */
function withoutNull(field: JsonObject): JsonObject {
  const types = listOf(field.type).filter((type) => type !== "null");
  if (types.length === 1) return { ...field, type: types[0] ?? null };
  const { anyOf, ...rest } = field;
  const [only, other] = listOf(anyOf).filter((branch) => !isObject(branch) || branch.type !== "null");
  return isObject(only) && other === undefined && only.const === undefined ? { ...only, ...rest } : field;
}

function choicesOf(field: JsonObject, isRequired: boolean): Choice[] {
  const branches = listOf(field.oneOf ?? field.anyOf).filter(isObject);
  const titles = listOf(field.enumNames);
  let named: { value?: Json; title?: Json }[] = [];
  if (field.enum) named = listOf(field.enum).map((value, index) => ({ value, title: titles[index] }));
  else if (branches.every((branch) => branch.const !== undefined)) {
    named = branches.map((branch) => ({ value: branch.const, title: branch.title }));
  }
  // A checkbox cannot tell "no" from "not answered".
  if (field.type === "boolean" && !isRequired && typeof field.default !== "boolean" && named.length === 0) {
    named = [
      { value: true, title: "Yes" },
      { value: false, title: "No" },
    ];
  }
  const keys = named.map(({ value = null }) => textOf(value));
  const areKeysUsable =
    new Set(keys).size === keys.length && keys.every((key) => key && key.length <= OPTION_LIMIT);
  return named.map(({ value = null, title }, index) => ({
    key: areKeysUsable ? textOf(value) : `#${index}`,
    label: textOf(title ?? value),
    value,
  }));
}

function kindOf(field: JsonObject, choices: Choice[]): ControlKind {
  if (choices.length > 0) return field.type === "array" ? "choices" : "choice";
  switch (field.type) {
    case "boolean":
      return "checkbox";
    case "integer":
    case "number":
      return "number";
    case "array":
      if (itemsOf(field).format === "file") return "files";
      return itemsOf(field).format === "user" ? "users" : "json";
    case "string":
      return formats.find((format) => format === field.format) ?? "text";
    default:
      return "json";
  }
}
