// Shapes and sizes of the part of Block Kit that the bot uses. Slack refuses unknown keys, so objects are strict.
import { z } from "zod";

const chars = (max: number): z.ZodString => z.string().min(1).max(max);
const plain = (max: number): z.ZodType =>
  z.strictObject({ type: z.literal("plain_text"), text: chars(max), emoji: z.boolean().optional() });
const text = (max: number): z.ZodType =>
  z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("plain_text"), text: chars(max), emoji: z.boolean().optional() }),
    z.strictObject({ type: z.literal("mrkdwn"), text: chars(max), verbatim: z.boolean().optional() }),
  ]);
const typed = (type: string | string[], required: z.ZodRawShape, optional: z.ZodRawShape = {}): z.ZodObject =>
  z.strictObject({ type: z.literal([type].flat()), ...z.object(optional).partial().shape, ...required });
const list = (item: z.ZodType, max: number): z.ZodType => z.array(item).min(1).max(max);
const oneOf = (first: z.ZodObject, ...rest: z.ZodObject[]): z.ZodType =>
  z.discriminatedUnion("type", [first, ...rest]);

const style = z.enum(["primary", "danger"]);
const confirm = z.strictObject({
  title: plain(100),
  text: text(300),
  confirm: plain(30),
  deny: plain(30),
  style: style.optional(),
});
const option = (label: z.ZodType): z.ZodType =>
  z.strictObject({
    text: label,
    value: chars(75),
    description: label.optional(),
    url: chars(3000).optional(),
  });
const menuOption = option(plain(75));
const tickOption = option(text(75));
const menuOptions = {
  options: z.array(menuOption).max(100),
  option_groups: z.array(z.strictObject({ label: plain(75), options: list(menuOption, 100) })).max(100),
};

const control = { action_id: chars(255), confirm, focus_on_load: z.boolean() };
const field = { ...control, placeholder: plain(150) };
const typing = { ...field, initial_value: chars(3000), dispatch_action_config: z.object({}) };
const single = { ...field, initial_option: menuOption };
const multiple = { ...field, max_selected_items: z.int().min(1) };
const ids = z.array(chars(255));
const numeral = z.string().regex(/^-?\d+(\.\d+)?$/);

const button = typed(
  "button",
  { text: plain(75) },
  { ...control, value: chars(2000), url: z.url().max(3000), style, accessibility_label: chars(75) },
);
const imageSource = { image_url: z.url().max(3000), slack_file: z.object({}) };
const image = typed("image", { alt_text: chars(2000) }, imageSource);
const pickers = [
  typed("static_select", {}, { ...single, ...menuOptions }),
  typed("multi_static_select", {}, { ...multiple, ...menuOptions, initial_options: list(menuOption, 100) }),
  typed("users_select", {}, { ...field, initial_user: chars(255) }),
  typed("multi_users_select", {}, { ...multiple, initial_users: ids }),
  typed(
    "checkboxes",
    { options: list(tickOption, 10) },
    { ...control, initial_options: list(tickOption, 10) },
  ),
  typed("datepicker", {}, { ...field, initial_date: z.iso.date() }),
  typed("datetimepicker", {}, { ...control, initial_date_time: z.int() }),
];
const input = oneOf(
  typed(
    "plain_text_input",
    {},
    {
      ...typing,
      multiline: z.boolean(),
      min_length: z.int().min(0).max(3000),
      max_length: z.int().min(1).max(3000),
    },
  ),
  typed(
    "number_input",
    { is_decimal_allowed: z.boolean() },
    { ...typing, initial_value: numeral, min_value: numeral, max_value: numeral },
  ),
  typed(
    "file_input",
    {},
    { action_id: chars(255), max_files: z.int().min(1).max(10), filetypes: z.array(z.string()) },
  ),
  typed(["email_text_input", "url_text_input"], {}, typing),
  ...pickers,
);

const styled = { style: z.record(z.string(), z.boolean()) };
const inline = z.array(
  oneOf(
    typed("text", { text: z.string().min(1) }, styled),
    typed("link", { url: z.string().min(1) }, { ...styled, text: z.string(), unsafe: z.boolean() }),
    typed("user", { user_id: chars(255) }, styled),
    typed("usergroup", { usergroup_id: chars(255) }, styled),
    typed("channel", { channel_id: chars(255) }, styled),
    typed("emoji", { name: chars(255) }, { ...styled, unicode: z.string() }),
    typed("broadcast", { range: z.enum(["here", "channel", "everyone"]) }, styled),
    typed(
      "date",
      { timestamp: z.int(), format: z.string() },
      { ...styled, fallback: z.string(), url: z.string() },
    ),
  ),
);
const paragraph = typed("rich_text_section", { elements: inline });
const id = { block_id: chars(255) };
const richText = typed(
  "rich_text",
  {
    elements: z.array(
      oneOf(
        paragraph,
        typed(
          ["rich_text_preformatted", "rich_text_quote"],
          { elements: inline },
          { border: z.int(), language: z.string() },
        ),
        typed(
          "rich_text_list",
          { style: z.enum(["bullet", "ordered"]), elements: z.array(paragraph) },
          { indent: z.int(), offset: z.int(), border: z.int() },
        ),
      ),
    ),
  },
  id,
);
const contextText = typed(
  ["plain_text", "mrkdwn"],
  { text: chars(3000) },
  { emoji: z.boolean(), verbatim: z.boolean() },
);

export const blocksSchema = z.array(
  oneOf(
    typed(
      "section",
      {},
      {
        ...id,
        text: text(3000),
        fields: list(text(2000), 10),
        accessory: oneOf(button, image, ...pickers),
        expand: z.boolean(),
      },
    ).refine((section) => section.text ?? section.fields, "needs text or fields"),
    typed("header", { text: plain(150) }, id),
    typed("divider", {}, id),
    typed("context", { elements: list(oneOf(contextText, image), 10) }, id),
    typed("actions", { elements: list(oneOf(button, ...pickers), 25) }, id),
    typed("image", { alt_text: chars(2000) }, { ...id, ...imageSource, title: plain(2000) }),
    typed(
      "input",
      { label: plain(2000), element: input },
      { ...id, hint: plain(2000), optional: z.boolean(), dispatch_action: z.boolean() },
    ),
    typed("markdown", { text: chars(12_000) }, id),
    richText,
  ),
);

const view = {
  callback_id: z.string().max(255),
  private_metadata: z.string().max(3000),
  external_id: chars(255),
};
const blocks = z.array(z.unknown());
export const viewSchema = oneOf(
  typed("home", { blocks }, view),
  typed(
    "modal",
    { blocks, title: plain(24) },
    {
      ...view,
      submit: plain(24),
      close: plain(24),
      clear_on_close: z.boolean(),
      submit_disabled: z.boolean(),
    },
  ),
);

export function problemsIn(schema: z.ZodType, value: unknown, name: string): string[] {
  const issues = schema.safeParse(value).error?.issues ?? [];
  return issues.map((issue) => `${[name, ...issue.path.map(String)].join("/")}: ${issue.message}`);
}
