// What an agent's tool call would do, exactly enough for a person to approve it.
import { isAbsolute, relative } from "node:path";
import type { Diff, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { isObject } from "../../../engine/workflow/json.js";
import type { Json, JsonObject } from "../../../engine/workflow/types.js";
import { truncate } from "../../../views/text.js";
import type { ReportBody } from "../../api/worker-schemas.js";
import { clean, oneTitle } from "../ending.js";

export type Action = Omit<ReportBody<"permission">, "id">;

const DIFF_WITHIN = 5000;

export function titleOf({ title, name, rawInput, kind }: ToolCallUpdate): string {
  const command = isObject(rawInput) && typeof rawInput.command === "string" ? rawInput.command : undefined;
  // A title need not name its tool: that of a read may be a path alone.
  const tool = name ?? (kind === "read" || kind === "search" ? kind : undefined);
  const isUnnamed = tool && !title?.toLowerCase().includes(tool.toLowerCase());
  const described = isUnnamed ? [tool, title].filter(Boolean).join(": ") : title;
  return oneTitle(command ?? described ?? "") || (kind ?? "A tool call");
}

/**
 * The protocol makes a title a description, but Gemini CLI sends no input and puts it there. Not so for an MCP
 * call, whose title quotes no value, so that one argument could pass for two.
 */
function inputInGeminisTitle({ kind, title }: ToolCallUpdate): JsonObject | undefined {
  if (!title) return undefined;
  if (kind === "execute") return { command: title };
  if (kind !== "fetch") return undefined;
  const [, url, prompt] =
    /^(?:Fetching content from: (.+)|Processing URLs and instructions from prompt: "(.+)")$/s.exec(title) ??
    [];
  if (url) return { url };
  return prompt && !prompt.endsWith("...") ? { prompt } : undefined;
}

/** Paths are given from `folder`. One that lies outside it stays whole, so that it stands out. */
function patchOf({ path, oldText, newText }: Diff, folder: string): string | undefined {
  const inside = isAbsolute(path) ? relative(folder, path) : path;
  const name = inside.startsWith("..") ? path : inside;
  const before = typeof oldText === "string" ? name : "/dev/null";
  const options = { headerOptions: FILE_HEADERS_ONLY, timeout: DIFF_WITHIN };
  return createTwoFilesPatch(before, name, oldText ?? "", newText, undefined, undefined, options);
}

function inputOf(call: ToolCallUpdate, agent: string): JsonObject | undefined {
  const { rawInput, kind, locations } = call;
  if (isObject(rawInput)) {
    if (Object.keys(rawInput).length > 0) return rawInput;
  } else if (rawInput) return { input: rawInput as Json };
  const isAboutPaths = (kind === "read" || kind === "delete") && locations?.length;
  if (isAboutPaths) return { [kind]: locations.map(({ path }) => path) };
  return agent === "gemini-cli" ? inputInGeminisTitle(call) : undefined;
}

/** The protocol's library has rounded such a number by the time it gets here. */
const hasLongNumber = (value: unknown): boolean =>
  typeof value === "object"
    ? Object.values(value ?? {}).some(hasLongNumber)
    : Number.isInteger(value) && !Number.isSafeInteger(value);

export function actionOf(call: ToolCallUpdate, agent: string, folder: string): Action {
  const content = call.content ?? [];
  const patches = content.filter((part) => part.type === "diff").map((part) => patchOf(part, folder));
  const words = content.flatMap((part) =>
    part.type === "content" && part.content.type === "text" ? part.content.text : [],
  );
  const about = {
    title: titleOf(call),
    kind: call.kind ?? undefined,
    reason: truncate(clean(words.join("\n")), 2000) || undefined,
  };
  const input = inputOf(call, agent);
  if (patches.includes(undefined)) return { ...about, refusal: "Its diff is too large to be shown." };
  if (hasLongNumber(input)) return { ...about, refusal: "It holds a number too long to be shown exactly." };
  return { ...about, input, diff: patches.join("") || undefined };
}
