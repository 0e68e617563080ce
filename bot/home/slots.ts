import type { KnownBlock } from "@slack/types";
import type { Actor } from "../../engine/rules/people.js";
import type { WorkflowExtras } from "../../views/home/workflows.js";

/** What other features add to App Home. */
export interface HomeSlots {
  workflows?: (viewer: Actor) => Promise<WorkflowExtras>;
  /** Each has 20 blocks. */
  operations?: ((viewer: Actor) => Promise<KnownBlock[]>)[];
}
