import { randomBytes } from "node:crypto";
import { deburr } from "es-toolkit/string";

/** Slack allows 80 characters, of which the ending takes ten. */
const LONGEST_STEM = 70;

/** Such as `deploy-0131-9f3c`: the workflow, the month and day in UTC, and a random ending. */
export function channelNameFor(workflow: string, now: number): string {
  const words = deburr(workflow)
    .toLowerCase()
    .slice(0, LONGEST_STEM)
    .match(/[a-z0-9_]+/g) ?? ["run"];
  const day = new Date(now).toISOString().slice(5, 10).replace("-", "");
  return [...words, day, randomBytes(2).toString("hex")].join("-");
}

/** Good for putting channels in order, and no more. Channels from earlier versions begin with `run-`. */
export const looksLikeRunChannel = (name = ""): boolean => /^run-|-\d{4}-[0-9a-f]{4}$/.test(name);
