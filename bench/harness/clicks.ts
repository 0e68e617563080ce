// Signed clicks, made ahead of time so that sending them costs the bench next to nothing.
import assert from "node:assert/strict";
import { createHmac, randomUUID } from "node:crypto";
import type { Dispatcher } from "undici";
import type { Playground } from "../../playground/index.js";
import { requestButton } from "../../views/actions.js";
import { timeOf } from "./measure.js";
import { CHANNEL } from "./stage.js";

export function approveClick(
  slack: Playground,
  target: { run: string; request: string },
): Dispatcher.RequestOptions {
  const now = Date.now() / 1000;
  const ts = now.toFixed(6);
  const button = requestButton("approve", target);
  const payload = {
    type: "block_actions",
    team: { id: slack.teamId },
    user: { id: "U0APPROVER", team_id: slack.teamId },
    channel: { id: CHANNEL },
    trigger_id: randomUUID(),
    container: { type: "message", channel_id: CHANNEL, message_ts: ts },
    message: { ts, blocks: [{ type: "actions", block_id: "answers", elements: [button] }] },
    actions: [{ ...button, block_id: "answers", action_ts: ts }],
  };
  const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
  const time = now.toFixed(0);
  const headers = {
    "content-type": "application/x-www-form-urlencoded",
    "x-slack-request-timestamp": time,
    "x-slack-signature": `v0=${createHmac("sha256", slack.signingSecret).update(`v0:${time}:${body}`).digest("hex")}`,
  };
  return { method: "POST", path: "/slack/events", headers, body };
}

/** The ms until it is acknowledged. */
export const send = (to: Dispatcher, click: Dispatcher.RequestOptions): Promise<number> =>
  timeOf(async () => {
    const { statusCode, body } = await to.request(click);
    assert.equal(statusCode, 200, await body.text());
  });
