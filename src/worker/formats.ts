// The JSON lines of `claude -p --output-format stream-json` and of `codex exec --json`.
import { z } from "zod";
import { jsonIn } from "../../engine/workflow/json-text.js";
import type { Details } from "../api/worker-schemas.js";

export interface ToolCall {
  id: string;
  title: string;
  isCommand: boolean;
  isDenied: boolean;
}

/** What one line says. */
export interface News {
  activity?: string;
  result?: string;
  error?: string;
  details?: Details;
  /** Each replaces the one with its id. */
  calls?: ToolCall[];
}

/** It ends up in a command that people paste into a shell. */
const sessionId = z.string().regex(/^\w[\w-]{0,99}$/);
const tokens = z.int().min(0).default(0);

const on = <Shape extends z.ZodRawShape>(
  type: string,
  shape: Shape,
  news: (event: z.infer<z.ZodObject<Shape>>) => News,
): z.ZodType<News> =>
  z
    .looseObject({ type: z.literal(type) })
    .transform((event) => event as unknown)
    .pipe(z.object(shape) as z.ZodType<z.infer<z.ZodObject<Shape>>>)
    .transform(news);

const claudeInput = z.object({ command: z.string().optional(), file_path: z.string().optional() }).catch({});

function claudeCall(
  id: string,
  name: string,
  input: z.infer<typeof claudeInput>,
  isDenied: boolean,
): ToolCall {
  const title = input.command ?? `${name} ${input.file_path ?? ""}`;
  return { id, title, isCommand: name === "Bash", isDenied };
}

const claudePart = z.object({
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: claudeInput.default({}),
});

const claudeDenial = z.object({
  tool_name: z.string(),
  tool_use_id: z.string().optional(),
  tool_input: claudeInput.default({}),
});

const claude = z.union([
  on("system", { session_id: sessionId }, ({ session_id }) => ({
    details: { reopen: `claude --resume ${session_id}` },
  })),
  on("assistant", { message: z.object({ content: z.array(claudePart) }) }, ({ message }) => ({
    activity: message.content.flatMap(({ text }) => text ?? []).join("\n"),
    calls: message.content.flatMap(({ id, name, input }) =>
      id && name ? claudeCall(id, name, input, false) : [],
    ),
  })),
  on(
    "result",
    {
      subtype: z.string().optional(),
      is_error: z.boolean().optional(),
      result: z.string().nullish(),
      errors: z.array(z.string()).catch([]),
      permission_denials: z.array(claudeDenial).catch([]),
      total_cost_usd: z.number().min(0).optional().catch(undefined),
      usage: z
        .object({
          input_tokens: tokens,
          cache_creation_input_tokens: tokens,
          cache_read_input_tokens: tokens,
          output_tokens: tokens,
        })
        .optional(),
    },
    ({ subtype = "", is_error, result, errors, permission_denials, total_cost_usd: cost, usage }) => ({
      result: result ?? undefined,
      error:
        is_error || subtype.startsWith("error")
          ? [result, ...errors].filter(Boolean).join("\n") || subtype || "It reported an error."
          : undefined,
      calls: permission_denials.map(({ tool_use_id, tool_name, tool_input }, at) =>
        claudeCall(tool_use_id ?? `denied ${at}`, tool_name, tool_input, true),
      ),
      details: usage && {
        cost,
        tokens: {
          input: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
          output: usage.output_tokens,
        },
      },
    }),
  ),
]);

const codex = z.union([
  on("thread.started", { thread_id: sessionId }, ({ thread_id }) => ({
    details: { reopen: `codex resume ${thread_id}` },
  })),
  on(
    "item.completed",
    { item: z.object({ type: z.literal("agent_message"), text: z.string() }) },
    ({ item }) => ({
      activity: item.text,
      result: item.text,
    }),
  ),
  on(
    "item.completed",
    {
      item: z.object({
        type: z.enum(["command_execution", "file_change"]),
        id: z.string(),
        command: z.string().default("A change to files"),
        status: z.string(),
      }),
    },
    ({ item: { id, type, command, status } }) => ({
      calls: [
        { id, title: command, isCommand: type === "command_execution", isDenied: status === "declined" },
      ],
    }),
  ),
  // Codex goes on after these, such as by reconnecting. If it cannot, the turn fails.
  on("item.completed", { item: z.object({ type: z.literal("error"), message: z.string() }) }, ({ item }) => ({
    activity: `⚠️ ${item.message}`,
  })),
  on("error", { message: z.string() }, ({ message }) => ({ activity: `⚠️ ${message}` })),
  on("turn.completed", { usage: z.object({ input_tokens: tokens, output_tokens: tokens }) }, ({ usage }) => ({
    details: { tokens: { input: usage.input_tokens, output: usage.output_tokens } },
  })),
  on("turn.failed", { error: z.object({ message: z.string() }) }, ({ error }) => ({ error: error.message })),
]);

const formats = { claude, codex };

export type Format = "text" | "acp" | keyof typeof formats;

/** Events of other kinds say nothing. A line that is no event is passed on, since it is likely an error. */
export function newsIn(line: string, format: keyof typeof formats): News {
  const event = jsonIn(line);
  return event === undefined ? { activity: line } : (formats[format].safeParse(event).data ?? {});
}
