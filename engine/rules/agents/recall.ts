// The built-in tools that read the run's own record.
import { stringifyJson } from "../../workflow/json-text.js";
import type { Decision } from "../decision.js";
import type { Message, Session } from "../state.js";
import type { InputOf } from "./builtins.js";
import { describeTasks } from "./outputs.js";

const PAGE_LENGTH = 24_000;

const pageLength = ({ state, facts }: Decision): number =>
  Math.min(PAGE_LENGTH, facts.resultLimit(state.environment.name));

/** `also` is what else the call for the next page needs. */
function page(decision: Decision, lines: string[], offset = 0, also = ""): string {
  const text = lines.join("\n");
  const piece = text.slice(offset, offset + pageLength(decision)).replace(/[\ud800-\udbff]$/, "");
  const next = offset + piece.length;
  return next < text.length ? `${piece}\n\n[There is more. Read on with offset ${next}${also}.]` : piece;
}

export function listTasks(decision: Decision, { offset }: InputOf<"list_tasks">): string {
  const { state } = decision;
  const approvals = [...state.requests.values()].flatMap((request) => {
    if (request.kind !== "approval") return [];
    const { kind = "waiting", by, text = "" } = request.outcome ?? {};
    return `- "${request.title}": ${kind}${by ? ` by ${by.name}` : ""}. ${text}`;
  });
  const tasks = describeTasks(state, [...state.tasks.values()], Math.floor(pageLength(decision) / 2));
  return page(
    decision,
    [...(approvals.length ? ["Approvals:", ...approvals] : []), "Tasks:", ...tasks],
    offset,
  );
}

export function textOfMessage(message: Message): string {
  if (message.role === "user") return `${message.from?.name ?? "The engine"}: ${message.text}`;
  if (message.role === "tool")
    return message.replies.map(({ name, text }) => `Result of ${name}: ${text}`).join("\n");
  const lines = message.parts.flatMap((part) => {
    if (part.type === "tool") return `You called ${part.name} ${stringifyJson(part.input)}`;
    return part.type === "text" ? `You: ${part.text}` : [];
  });
  return lines.join("\n");
}

export function readHistory(
  decision: Decision,
  { history }: Session,
  { query, from = 1, to = history.length, offset }: InputOf<"read_history">,
): string {
  const wanted = query?.toLowerCase() ?? "";
  const lines = history
    .map((message, index) => `[${index + 1}] ${textOfMessage(message)}`)
    .slice(Math.max(from - 1, 0), to)
    .filter((line) => line.toLowerCase().includes(wanted));
  // Each page joins the history, so without a fixed end there would always be more.
  return (
    page(decision, lines, offset, `, to ${to}, and the other arguments as they were`) ||
    `Nothing matches. The messages are numbered 1 to ${history.length}.`
  );
}
