// Recent events, as Operations lists them.
import type { KnownBlock } from "@slack/types";
import type { DeliveryRecord, Handling, Outcome } from "../../engine/triggers/records.js";
import { dotted, lines } from "../layout.js";
import { code, context, date, header, inline, listOf, section } from "../text.js";

const labels: Record<Outcome["kind"], string> = {
  started: "▶️ Started run",
  joined: "🔔 Went to run",
  canceled: "🛑 Canceled run",
  dropped: "⚪ Dropped",
  refused: "⛔ Refused",
  waiting: "⏳ Waiting",
};
const IN_LINE = "⏳ Not handled yet";

function handlingLine({ workflow, key, outcome }: Handling): string {
  return dotted(
    `*${inline(workflow, 80)}*`,
    key && `key ${code(key, 80)}`,
    outcome ? labels[outcome.kind] + (outcome.run ? ` ${code(outcome.run)}` : "") : IN_LINE,
    outcome?.reason && inline(outcome.reason, 300),
  );
}

function deliveryRow({ sender, receivedAt, handlings }: DeliveryRecord): KnownBlock {
  const from =
    "webhook" in sender
      ? `Webhook ${code(sender.webhook)}`
      : `App ${code(sender.bot)} in <#${sender.channel}>`;
  const outcomes = handlings ? listOf(Object.values(handlings).map(handlingLine), 4, "\n") : IN_LINE;
  return section(
    lines(dotted(from, date(receivedAt)), outcomes || `${labels.dropped}: no workflow has a trigger for it.`),
  );
}

export function deliveriesBlocks(deliveries: DeliveryRecord[]): KnownBlock[] {
  if (!deliveries.length) return [];
  return [
    header("Recent deliveries"),
    ...deliveries.map(deliveryRow),
    context("The newest events. A repeat, or a request that got an error, is not listed."),
  ];
}
