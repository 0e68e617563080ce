import { type RefObject, useLayoutEffect, useRef } from "react";
import { controlsOf } from "../blocks/read.js";
import type { View } from "../model.js";

/** Slack has no notion of pages. Each page of a list differs in where its Previous button leads. */
function pageOf(view: View): string {
  const previous = controlsOf(view).find(({ control }) => control.text?.text === "Previous");
  return JSON.stringify([view.title?.text, view.callback_id, previous && (previous.control.value ?? "")]);
}

/** For the element that scrolls a view: a redrawn page stays where it is, and another starts at its top. */
export function useTopOfPage(view: View | undefined): RefObject<HTMLDivElement | null> {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0);
  }, [view && pageOf(view)]);
  return scroller;
}
