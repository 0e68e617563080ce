import type { People } from "../workflow/types.js";
import type { RunState } from "./state.js";

/** Work that a run waits for, and that only the world outside the engine can do. It answers with a command. */
export type Owed =
  | { kind: "channel" }
  | { kind: "attachment"; name: string }
  /** Owed for as long as an approval is open, since its groups may gain or lose people at any time. */
  | { kind: "approvers"; approvals: { id: string; who: People }[] };

export function owed({ channel, finishedAt, files, openRequests }: RunState): Owed[] {
  const work: Owed[] = !channel && finishedAt === undefined ? [{ kind: "channel" }] : [];
  for (const { name, status } of files.values())
    if (status === "fetching") work.push({ kind: "attachment", name });
  const approvals = [...openRequests].flatMap(({ kind, id, who }) =>
    kind === "approval" ? { id, who } : [],
  );
  return approvals.length > 0 ? [...work, { kind: "approvers", approvals }] : work;
}
