// A test's events, put through the workflow's real triggers.
import { mapKeys } from "es-toolkit/object";
import type { Config } from "../config.js";
import { type Notice, type Refusal, refuse, type StartOrder } from "../rules/commands.js";
import type { RunState } from "../rules/state.js";
import { type Match, matchesOf, noticeOf, originOf, type Payload, type Sender } from "../triggers/match.js";
import { eventTriggersOf } from "../workflow/event-triggers.js";
import type { Workflow } from "../workflow/types.js";
import type { WrittenEvent } from "./schema.js";

type Matched = { sender: Sender; payload: Payload; matches: Match[] };

function matched(config: Config, workflow: Workflow, written: WrittenEvent): Matched | Refusal {
  const { body = null, post, from } = written;
  const sender = eventTriggersOf(workflow)
    .flatMap(({ webhook, message }): Sender[] =>
      post === undefined
        ? webhook
          ? [{ webhook }]
          : []
        : (message?.from.map((bot) => ({ channel: message.channel, bot })) ?? []),
    )
    .find((one) => from === undefined || from === ("webhook" in one ? one.webhook : one.bot));
  if (!sender) {
    const kind = post === undefined ? "webhook" : "message";
    return refuse("invalid", `The workflow has no ${kind} trigger${from ? ` for ${from}` : ""}.`);
  }
  const ts = "1.000000";
  const event =
    "webhook" in sender
      ? body
      : { text: post ?? "", channel: sender.channel, ts, thread_ts: ts, bot_id: sender.bot };
  const payload = { event, headers: mapKeys(written.headers, (_, name) => name.toLowerCase()) };
  return { sender, payload, matches: matchesOf(config, workflow, sender, payload) };
}

export function startBy(
  config: Config,
  workflow: Workflow,
  written: WrittenEvent,
): (Pick<StartOrder, "inputs" | "source" | "context" | "trigger"> & { environment: string }) | Refusal {
  const found = matched(config, workflow, written);
  if ("ok" in found) return found;
  const reasons: string[] = [];
  for (const { otherwise, key, environment } of found.matches) {
    if ("inputs" in otherwise)
      return {
        ...originOf(found.sender, found.payload, key, otherwise.filled),
        inputs: otherwise.inputs,
        environment,
      };
    reasons.push("dropped" in otherwise ? otherwise.dropped : otherwise.refusal);
  }
  return refuse("invalid", reasons.join(" "));
}

export function laterEvent(config: Config, state: RunState, written: WrittenEvent): Notice | Refusal {
  const found = matched(config, state.workflow, written);
  if ("ok" in found) return found;
  const match = found.matches.find(
    ({ key, environment }) =>
      key !== undefined && key === state.trigger?.key && environment === state.environment.name,
  );
  if (match) return noticeOf(found.sender, found.payload, match);
  return refuse("not_found", "The event does not have the key of the event that started this run.");
}
