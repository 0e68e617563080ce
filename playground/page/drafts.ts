import { useReducer } from "react";
import type { SlackFile } from "../model.js";

/** A message that has not been sent. */
export interface Draft {
  text: string;
  files: SlackFile[];
  table?: string[][];
}

export const BLANK: Draft = { text: "", files: [], table: undefined };

const drafts = new Map<string, Draft>(JSON.parse(sessionStorage.getItem("drafts") ?? "[]"));
addEventListener("pagehide", () => sessionStorage.setItem("drafts", JSON.stringify([...drafts])));

type Revise = (change: (draft: Draft) => Partial<Draft>) => void;

/** Kept outside the component, so that an upload or a refusal finds its draft after the person has moved on. */
export function useDraft(key: string): [Draft, Revise] {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const read = (): Draft => drafts.get(key) ?? BLANK;
  return [
    read(),
    (change) => {
      drafts.set(key, { ...read(), ...change(read()) });
      redraw();
    },
  ];
}
