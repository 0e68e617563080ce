// The built-in tools that read the run's own record.
import { stringifyJson } from "../../workflow/json-text.js";
import type { Message, RunState, Session } from "../state.js";
import { describeTask } from "./briefing.js";
import type { InputOf } from "./builtins.js";

const PAGE_LENGTH = 24_000;

function page(lines: string[], more: string): string {
  const text = lines.join("\n");
  return text.length > PAGE_LENGTH ? `${text.slice(0, PAGE_LENGTH)}\n… ${more}` : text;
}

export function listTasks(state: RunState): string {
  const approvals = [...state.requests.values()].flatMap((request) => {
    if (request.kind !== "approval") return [];
    const { kind = "waiting", by, text = "" } = request.outcome ?? {};
    return `- "${request.title}": ${kind}${by ? ` by ${by.name}` : ""}. ${text}`;
  });
  const tasks = [...state.tasks.values()].map(describeTask);
  return page(
    [...(approvals.length ? ["Approvals:", ...approvals] : []), "Tasks:", ...tasks],
    "The list is cut short.",
  );
}

export function textOfMessage(message: Message): string {
  if (message.role === "user") return `${message.from?.name ?? "The engine"}: ${message.text}`;
  if (message.role === "tool")
    return message.replies.map(({ name, text }) => `Result of ${name}: ${text}`).join("\n");
  return message.parts
    .flatMap((part) =>
      part.type === "tool"
        ? `You called ${part.name} ${stringifyJson(part.input)}`
        : part.type === "text"
          ? `You: ${part.text}`
          : [],
    )
    .join("\n");
}

export function readHistory(
  { history }: Session,
  { query, from = 1, to = history.length }: InputOf<"read_history">,
): string {
  const wanted = query?.toLowerCase() ?? "";
  const lines = history
    .map((message, index) => `[${index + 1}] ${textOfMessage(message)}`)
    .slice(Math.max(from - 1, 0), to)
    .filter((line) => line.toLowerCase().includes(wanted));
  return (
    page(lines, "There is more: ask for a narrower range.") ||
    `Nothing matches. The messages are numbered 1 to ${history.length}.`
  );
}
