import { type ReactNode, useState } from "react";
import type { Entries, View } from "../model.js";
import { Blocks } from "./blocks/blocks.js";
import { withEmoji } from "./blocks/tokens.js";
import { Dialog } from "./dialog.js";
import { useTopOfPage } from "./paging.js";
import { useSession } from "./session.js";

type Errors = Record<string, string>;

/** Views lower in the stack stay mounted, so that they keep what was typed. */
export function Modal({ view, isTop }: { view: View; isTop: boolean }): ReactNode {
  const { send } = useSession();
  const [entries, setEntries] = useState<Entries>({});
  const [errors, setErrors] = useState<Errors>({});
  const [isSending, setSending] = useState(false);
  const scroller = useTopOfPage(view);
  if (!isTop) return null;

  const close = (all: boolean): void => void send({ type: "close", surface: view.id, all });
  async function submit(): Promise<void> {
    if (isSending) return;
    setSending(true);
    const outcome = await send<Errors | undefined>({ type: "submit", surface: view.id, entries });
    setErrors((outcome.ok && outcome.result) || {});
    setSending(false);
  }
  function enter(next: Entries): void {
    setErrors(Object.fromEntries(Object.entries(errors).filter(([block]) => next[block] === entries[block])));
    setEntries(next);
  }
  const footer = (view.close ?? view.submit) && (
    <>
      <button className="button" onClick={() => close(false)}>
        {withEmoji(view.close?.text ?? "Cancel")}
      </button>
      {view.submit && (
        <button className="button primary" aria-disabled={isSending} onClick={() => void submit()}>
          {withEmoji(view.submit.text)}
        </button>
      )}
    </>
  );
  return (
    <Dialog
      title={withEmoji(view.title?.text ?? "")}
      onClose={() => close(true)}
      footer={footer}
      scroller={scroller}
    >
      <Blocks
        blocks={view.blocks}
        form={{ surface: view.id, entries, errors, enter, submit: () => void submit() }}
      />
    </Dialog>
  );
}
