// A run moves up in the queue without a commit of its own, and editing every card at every move would be quadratic.
import type { QueuePlace } from "../../views/thread/run-card.js";

/** So many cards follow every move. */
export const FRONT = 3;

/** Further back, a card is edited once its number has halved. */
export const isWorthAnEdit = (shown: QueuePlace | undefined, number: number): boolean =>
  !shown || number > shown.number || (number < shown.number && number <= Math.max(FRONT, shown.number / 2));
