// What a handler returns. `Responder.send` gets it to the person.
import type { KnownBlock, ModalView } from "@slack/types";
import type { Result } from "../engine/rules/commands.js";

/** A result, whose note or refusal only that person sees. `blocks` show it with more than plain text. */
export type Outcome = Result & { blocks?: KnownBlock[] };

/** A reply that takes work to make. Its `type` says what the person sees if the work is slow. */
export interface Pending {
  type: "commit" | "dialog" | "page";
  work(): Promise<Reply>;
}

export type Reply = Outcome | ModalView | Pending | void;

/** If `work` outlasts Slack's deadline, the person is told that nothing is recorded yet, and later the result. */
export const afterCommit = (work: Pending["work"]): Pending => ({ type: "commit", work });

/** A new dialog. If `work` is slow, a placeholder opens while the trigger is still good. */
export const inDialog = (work: Pending["work"]): Pending => ({ type: "dialog", work });

/** Like `inDialog`, but it takes the place of the dialog that the click came from, if there is one. */
export const asPage = (work: Pending["work"]): Pending => ({ type: "page", work });

export const note = (text: string, blocks?: KnownBlock[]): Outcome => ({ ok: true, note: text, blocks });

/** Gives a success these words, unless it has its own. */
export const withNote = (result: Result, text?: string): Outcome =>
  result.ok ? { ok: true, note: result.note ?? text } : result;
