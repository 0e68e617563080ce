import type { KnownBlock } from "@slack/types";
import type { Request } from "../../engine/rules/state.js";
import { acceptMessageBlocks } from "../../playground/blocks/check.js";
import { textOf } from "../../playground/index.js";
import { entryMessages } from "../../views/thread/entries.js";
import { requestCard } from "../../views/thread/request.js";
import { resultMessage } from "../../views/thread/result.js";
import { runCard } from "../../views/thread/run-card.js";
import { showAllPages } from "../../views/thread/show-all.js";
import { World } from "../rules/world.js";

export const links = { thread: () => undefined, task: () => undefined };

/** Throws for a message that Slack would refuse. */
export const read = (blocks: KnownBlock[]) => textOf(acceptMessageBlocks(structuredClone(blocks)));

export const cardOf = (world: World, request: Request = world.open[0]!) =>
  read(requestCard(world.state, request, { isInThread: true }));
export const showAllOf = (world: World) => textOf(showAllPages(world.open[0]!, world.state).flat());
export const runCardOf = ({ state }: World) => read(runCard(state, links).blocks);
export const resultOf = ({ state }: World) => read(resultMessage(state).blocks);
export const threadOf = ({ state }: World) =>
  [...state.entries.values()].flatMap((entry) => entryMessages(state, entry, links));

export const result = (output: any) => ({ kind: "result", output }) as const;
export const each = (tasks: object, more = {}) => ({ each: { in: "${{ inputs.hosts }}", tasks, ...more } });
export const names = (length: number) => Array.from({ length }, (_, index) => `web-${index + 1}`);
export const over = (hosts: unknown[], tasks: object, more = {}) =>
  new World({ inputs: { hosts: { type: "array" } }, tasks, ...more }, { inputs: { hosts } });

export function endAll(world: World) {
  while (world.flying.length) world.endCall();
}
