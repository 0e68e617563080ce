import type { KnownBlock } from "@slack/types";
import { asksInitiator } from "../../engine/rules/access.js";
import type { Request, RunState } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Json, JsonObject, People } from "../../engine/workflow/types.js";
import { writeYaml } from "../../engine/workflow/yaml.js";
import {
  code,
  context,
  inline,
  listOf,
  mention,
  oneLine,
  piecesOf,
  preformatted,
  truncate,
  visible,
} from "../text.js";

/** A value in full. YAML keeps several lines readable, and quotes whatever could be taken for something else. */
export function exactly(value: Json): string {
  return visible(writeYaml(value).replace(/\n$/, ""));
}

const briefly = (value: Json): string =>
  visible(truncate(oneLine(typeof value === "string" ? value : stringifyJson(value)), 40));

/** Arguments within a line of mrkdwn. */
export function argumentsInBrief(args: JsonObject, max = 100): string {
  const pairs = Object.entries(args).map(([name, value]) => `${name}: ${briefly(value)}`);
  return pairs.length > 0 ? code(pairs.join(", "), max) : "";
}

/** Groups go by name: a mention would notify members who cannot decide. */
export function peopleIn({ users, groups, roles = [] }: People): string {
  const names = [
    ...users.map(mention),
    ...groups.map((group) => `the *${inline(group, 60)}* group`),
    ...roles.map((role) => `any ${role}`),
  ];
  return listOf(names, 8) || "nobody";
}

export const waitingForAnswer = (state: RunState, request: Request): string =>
  asksInitiator(state, request)
    ? `${mention(state.initiator)}  ·  Waiting for the initiator to respond.`
    : `Waiting for ${peopleIn(request.who)} to respond.`;

export const asText = (value: Json): string =>
  typeof value === "string" ? value : stringifyJson(value, null, 2);

export const LONGEST_VALUE = 100_000;

/** A value of any length, for a dialog. */
export function valueBlocks(value: Json): KnownBlock[] {
  const text = exactly(value);
  const blocks = piecesOf(truncate(text, LONGEST_VALUE)).map(preformatted);
  return text.length > LONGEST_VALUE
    ? [...blocks, context("Shortened here. The transcript has all of it.")]
    : blocks;
}
