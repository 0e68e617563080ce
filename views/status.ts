import type { Risk } from "../engine/config.js";
import { isCutShort } from "../engine/queries/items.js";
import type { RunStatus, TaskState, TaskStatus } from "../engine/rules/state.js";

export interface Badge {
  emoji: string;
  label: string;
}

export const runBadges: Record<RunStatus, Badge> = {
  needs_recovery: { emoji: "🚨", label: "Needs recovery" },
  stalled: { emoji: "🚧", label: "Stalled" },
  awaiting_approval: { emoji: "✋", label: "Waiting for approval" },
  needs_input: { emoji: "💬", label: "Waiting for input" },
  awaiting_budget: { emoji: "💰", label: "Waiting for budget" },
  running: { emoji: "🔵", label: "Running" },
  queued: { emoji: "⏳", label: "Queued" },
  awaiting_event: { emoji: "📡", label: "Waiting for an event" },
  scheduled: { emoji: "⏰", label: "Scheduled" },
  completed: { emoji: "✅", label: "Completed" },
  failed: { emoji: "❌", label: "Failed" },
  rejected: { emoji: "🚫", label: "Rejected" },
  timed_out: { emoji: "⌛", label: "Timed out" },
  canceled: { emoji: "🛑", label: "Canceled" },
};

export const taskBadges: Record<TaskStatus, Badge> = {
  pending: { emoji: "⬜", label: "Pending" },
  in_progress: { emoji: "🔵", label: "In progress" },
  completed: { emoji: "✅", label: "Completed" },
  failed: { emoji: "❌", label: "Failed" },
  skipped: { emoji: "➖", label: "Skipped" },
};

export const badgeOfTask = (task: TaskState): Badge =>
  isCutShort(task) ? { emoji: "🛑", label: "Cut short" } : taskBadges[task.status];

export const riskBadges: Record<Risk, Badge> = {
  read: { emoji: "🟢", label: "read" },
  write: { emoji: "🟠", label: "write" },
  destructive: { emoji: "🔴", label: "destructive" },
};

export const badge = ({ emoji, label }: Badge): string => `${emoji} ${label}`;
