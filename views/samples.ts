// One of each block and element that the views use, for `doctor --live` to show to Slack. A test keeps the list complete.
import type { KnownBlock } from "@slack/types";
import { range } from "es-toolkit/math";
import type { JsonObject } from "../engine/workflow/types.js";
import type { ControlKind } from "./forms/controls.js";
import { formBlocks } from "./forms/render.js";
import { divider, table } from "./layout.js";
import { proseBlocks } from "./prose.js";
import {
  actions,
  button,
  confirmation,
  context,
  date,
  header,
  link,
  mention,
  paragraph,
  plain,
  preformatted,
  quote,
  section,
} from "./text.js";
import { fieldLines } from "./thread/fields.js";

/** By name. */
export type Samples = Record<string, KnownBlock[]>;

const ADDRESS = "https://example.com";
const ACTION = "sample";
const moment = { type: "string", format: "date-time", default: "2030-01-31T09:00:00Z" };

/** `user` is a Slack id to mention and to pick. */
const everywhere = (user: string): Samples => ({
  header: [header("A heading")],
  section: [
    section(`*Bold*, ${mention(user)}, ${link(ADDRESS, "a link")}`, button("Beside", ACTION)),
    paragraph("Plain text"),
    ...table([["A cell", "Another"]], ["Left", "Right"]),
  ],
  context: [context("Small print", date(1_800_000_000_000))],
  divider: [divider],
  "rich text date": fieldLines({ properties: { When: moment } }, { When: moment.default }, undefined, String),
  buttons: [
    actions([
      button("Primary", `${ACTION}.primary`, "value", { style: "primary" }),
      button("Asks first", `${ACTION}.danger`, "value", {
        style: "danger",
        confirm: { ...confirmation("A sample", "This button does nothing.", "Go on"), style: "danger" },
      }),
    ]),
  ],
  // Code that looks like a mention is what makes prose go as rich text.
  "rich text": [
    ...proseBlocks(`**Bold**, ${ADDRESS} and \`<@code>\``),
    quote("A quote"),
    preformatted("a: 1"),
  ],
});

export const messageSamples = (user: string): Samples => ({
  ...everywhere(user),
  Markdown: proseBlocks(
    "## A heading\n\n- **Bold** and `code`\n\n```sh\nls\n```\n\n| A | B |\n| - | - |\n| 1 | 2 |",
  ),
});

export function homeSamples(user: string): Samples {
  const option = { text: plain("An option"), value: "option" };
  const menu = { action_id: ACTION, placeholder: plain("A menu"), options: [option], initial_option: option };
  return { ...everywhere(user), menu: [actions([{ type: "static_select", ...menu }])] };
}

/** `picture` is the id of an image in Slack. */
export function dialogSamples(user: string, picture: string | undefined): Samples {
  const fields: Record<ControlKind | "long choice", JsonObject> = {
    text: { type: "string", description: "A hint", default: "Words" },
    json: { type: "object", default: { size: 2 } },
    number: { type: "number", default: 1.5 },
    checkbox: { type: "boolean", default: true },
    choice: { enum: ["a", "b"], default: "a" },
    "long choice": { enum: range(101), default: 100 },
    choices: { type: "array", items: { enum: ["a", "b"] }, default: ["a"] },
    date: { type: "string", format: "date", default: "2030-01-31" },
    "date-time": moment,
    email: { type: "string", format: "email", default: "name@example.com" },
    uri: { type: "string", format: "uri", default: ADDRESS },
    code: { type: "string", format: "code", default: "SELECT 1" },
    file: { type: "string", format: "file" },
    files: { type: "array", items: { format: "file" } },
    user: { type: "string", format: "user", default: user },
    users: { type: "array", items: { format: "user" }, default: [user] },
  };
  const samples = everywhere(user);
  for (const [name, field] of Object.entries(fields))
    samples[`${name} field`] = formBlocks({ properties: { [name]: field } });
  if (picture) samples.image = [{ type: "image", slack_file: { id: picture }, alt_text: "A dot" }];
  return samples;
}
