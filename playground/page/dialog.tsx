import { X } from "lucide-react";
import { type ReactNode, type Ref, useEffect, useRef } from "react";

const TOAST_MS = 7000;

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
  footer?: ReactNode;
  scroller?: Ref<HTMLDivElement>;
}

export function Dialog({ title, onClose, children, footer, scroller }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={(event) => {
        // A dismissed file chooser sends its own "cancel" this way.
        if (event.target !== event.currentTarget) return;
        event.preventDefault();
        onClose();
      }}
    >
      <h1>{title}</h1>
      <div className="dialog-body" tabIndex={-1} ref={scroller}>
        {children}
      </div>
      {footer && <footer>{footer}</footer>}
      <button className="icon dismiss" title="Close dialog" onClick={onClose}>
        <X size={20} />
      </button>
    </dialog>
  );
}

export function Toast({ text, onDone }: { text: string; onDone: () => void }): ReactNode {
  const toast = useRef<HTMLDivElement>(null);
  // As a popover it lies above any open dialog.
  useEffect(() => toast.current?.showPopover(), []);
  return (
    <div
      ref={toast}
      className="toast"
      popover="manual"
      role="alert"
      style={{ animationDuration: `${TOAST_MS}ms` }}
      onAnimationEnd={onDone}
    >
      {text}
    </div>
  );
}
