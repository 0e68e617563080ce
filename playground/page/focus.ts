// The app redraws whole views, and a browser drops the focus with the element that had it.

/** Where the focus was, in terms that outlast the element. */
interface Mark {
  element: HTMLElement;
  /** A control's action and value, which say what pressing it does. */
  control?: string;
  surface?: Element;
  blockIndex: number;
}

/** By dialog; the body stands for what lies beneath them all. */
const marks = new WeakMap<Element, Mark>();

const topLayer = (): Element => [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;

function markOf(element: HTMLElement): Mark {
  const block = element.closest(".blocks > *");
  const surface = block?.parentElement ?? undefined;
  const blockIndex = block ? [...(surface?.children ?? [])].indexOf(block) : 0;
  return { element, control: element.dataset.control, surface, blockIndex };
}

/** Best first. Never another control, which a second Enter would press unread. */
function heirsOf({ element, control, surface, blockIndex }: Mark, layer: Element): unknown[] {
  return [
    element,
    control && surface?.querySelector(`[data-control="${CSS.escape(control)}"]`),
    surface?.children[blockIndex] ?? surface?.lastElementChild,
    ...layer.querySelectorAll(".dialog-body, .composer textarea, .home"),
  ];
}

const isShown = (element: unknown): element is HTMLElement =>
  element instanceof HTMLElement && element.checkVisibility();

function restore(): void {
  const layer = topLayer();
  const mark = marks.get(layer);
  if (!mark || (document.activeElement !== document.body && isShown(document.activeElement))) return;
  const heir = heirsOf(mark, layer).find(isShown);
  if (heir && heir.tabIndex < 0) heir.tabIndex = -1;
  heir?.focus({ preventScroll: true });
}

/** Gives a focus that was dropped to whatever has taken its element's place. */
export function keepFocus(): void {
  addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) marks.set(target.closest("dialog") ?? document.body, markOf(target));
  });
  // A click on plain text gives the focus up on purpose.
  addEventListener("mousedown", () => marks.delete(topLayer()));
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
}
