// The JSON lines of `claude -p --output-format stream-json` and of `codex exec --json`.
import { z } from "zod";
import { jsonIn } from "../../engine/workflow/json-text.js";
import type { Details } from "../api/worker-schemas.js";

/** What one line says. */
export interface News {
  activity?: string;
  result?: string;
  error?: string;
  details?: Details;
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

const claude = z.union([
  on("system", { session_id: sessionId }, ({ session_id }) => ({
    details: { reopen: `claude --resume ${session_id}` },
  })),
  on(
    "assistant",
    { message: z.object({ content: z.array(z.object({ text: z.string().optional() })) }) },
    ({ message }) => ({ activity: message.content.flatMap(({ text }) => text ?? []).join("\n") }),
  ),
  on(
    "result",
    {
      subtype: z.string().optional(),
      is_error: z.boolean().optional(),
      result: z.string().optional(),
      usage: z
        .object({
          input_tokens: tokens,
          cache_creation_input_tokens: tokens,
          cache_read_input_tokens: tokens,
          output_tokens: tokens,
        })
        .optional(),
    },
    ({ subtype = "It reported an error.", is_error, result, usage }) => ({
      result,
      error: is_error ? (result ?? subtype) : undefined,
      details: usage && {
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
  on("turn.completed", { usage: z.object({ input_tokens: tokens, output_tokens: tokens }) }, ({ usage }) => ({
    details: { tokens: { input: usage.input_tokens, output: usage.output_tokens } },
  })),
  on("turn.failed", { error: z.object({ message: z.string() }) }, ({ error }) => ({ error: error.message })),
]);

const formats = { claude, codex };

export type Format = "text" | keyof typeof formats;

/** Events of other kinds say nothing. A line that is no event is passed on, since it is likely an error. */
export function newsIn(line: string, format: keyof typeof formats): News {
  const event = jsonIn(line);
  return event === undefined ? { activity: line } : (formats[format].safeParse(event).data ?? {});
}
