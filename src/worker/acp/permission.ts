// Puts one of an agent's permission requests to people, and waits for their decision.
import { randomUUID } from "node:crypto";
import type { Standing } from "../../api/worker-schemas.js";
import { type ClaimLink, isRefusedWith } from "../claim-link.js";
import type { Action } from "./action.js";

/** `comment` is what a person wrote as they rejected it. */
export type Verdict = { isGranted: boolean; by?: string; comment?: string };

const POLL = 700;

/** `isWanted` says whether the agent still waits to do that very thing. */
export async function askPeople(link: ClaimLink, action: Action, isWanted: () => boolean): Promise<Verdict> {
  const id = randomUUID();
  let { claim } = await ask(link, id, action);
  for (let wasHeld = false; ; claim = await link.standingAfter(POLL)) {
    const { state = "denied", outcome, by, comment } = claim?.permissions?.find((one) => one.id === id) ?? {};
    if (state === "denied") return { isGranted: false, ...(outcome === "rejected" && { by, comment }) };
    if (!isWanted()) {
      await link.report("withdraw", { permission: id });
      return { isGranted: false };
    }
    if (state === "approved" && (await use(link, id))) return { isGranted: true };
    if (state === "held" && !wasHeld) {
      wasHeld = true;
      await link.show({ text: "That is approved, and waits while changes are paused." });
    }
  }
}

async function ask(link: ClaimLink, id: string, action: Action): Promise<Standing> {
  try {
    return await link.report("permission", { id, ...action });
  } catch (error) {
    if (isRefusedWith(error, 400, 413)) {
      const refusal = "It is too large, or nested too deeply, to be shown whole.";
      return link.report("permission", { id, title: action.title, refusal });
    }
    if (!isRefusedWith(error, 429)) throw error;
    await link.show({ text: `A request of the agent's was not granted. ${error.message}` });
    return { claim: null };
  }
}

/** False if a pause has come between. */
async function use(link: ClaimLink, permission: string): Promise<boolean> {
  try {
    const { claim } = await link.report("use", { permission });
    return claim?.permissions?.find(({ id }) => id === permission)?.state === "used";
  } catch (error) {
    if (!isRefusedWith(error, 403)) throw error;
    return false;
  }
}
