// What the initiator is told while a run has no thread to say it in.
import type { RunState } from "../../engine/rules/state.js";
import { runButton } from "../actions.js";
import { inline, section } from "../text.js";
import { runName } from "./marks.js";
import { type Message, notification } from "./message.js";

function notice(state: RunState, topic: string, text: string, more: string): Message {
  const { id: run, initiator } = state;
  return {
    key: `direct/channel/${topic}`,
    place: { kind: "direct", user: initiator.id },
    priority: "notice",
    text: notification(`${runName(state)} ${text}`),
    blocks: [section(`*${inline(runName(state), 100)}* ${text} ${more}`, runButton("details", { run }))],
    isFinal: true,
  };
}

export const channelWaitNotice = (state: RunState): Message =>
  notice(
    state,
    "wait",
    "is waiting for Slack to make its private channel.",
    "Slack makes about 20 a minute, so more of your runs may be waiting. Each begins by itself, and this app's Home tab lists them.",
  );

export const channelLinkNotice = (state: RunState, channel: string): Message =>
  notice(state, "link", "has its private channel now.", `Follow it in <#${channel}>.`);
