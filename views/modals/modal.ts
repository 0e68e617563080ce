import type { KnownBlock, ModalView } from "@slack/types";
import { oneLine, plain } from "../text.js";

const LABEL_LIMIT = 24;

interface ModalParts {
  title: string;
  blocks: KnownBlock[];
  callbackId?: string;
  submit?: string;
  close?: string;
  metadata?: string;
}

export function modal({ title, blocks, callbackId, submit, close, metadata }: ModalParts): ModalView {
  return {
    type: "modal",
    title: plain(oneLine(title), LABEL_LIMIT),
    close: plain(close ?? "Close", LABEL_LIMIT),
    ...(submit && { submit: plain(submit, LABEL_LIMIT) }),
    ...(callbackId && { callback_id: callbackId }),
    ...(metadata && { private_metadata: metadata }),
    blocks,
  };
}

export function noticeModal(blocks: KnownBlock[], closesAll = false): ModalView {
  return { ...modal({ title: "Threadrun", blocks }), clear_on_close: closesAll };
}
