// When a call's approval could first be seen, which is when its time begins to run.
import type { Engine } from "../../engine/engine.js";
import { hasCrowd } from "../../engine/rules/requests/crowds.js";
import { countsFrom, isUnseen } from "../../engine/rules/requests/expiry.js";
import type { Approval, RunState } from "../../engine/rules/state.js";
import { partKey } from "../../views/thread/entries.js";
import type { RunParts } from "./parts.js";
import type { Post } from "./posts/post.js";

const cardOf = ({ posts }: RunParts, request: string): Post | undefined => {
  const card = posts.byKey.get(partKey(request, 0));
  return card?.ts ? card : undefined;
};

/** The time to draw an unseen approval's deadline from. It stands still once the card is out, to save edits. */
export const postingTimeOf = (run: RunParts, request: string): number =>
  cardOf(run, request)?.intendedAt ?? run.background.clock.now();

function seenAt(run: RunParts, state: RunState, approval: Approval): number | undefined {
  const { id, eligible } = approval;
  // Many approvers are not in a private channel, and none is in somebody else's direct message.
  const isCardHidden = state.chat?.isDirect
    ? !approval.isConfirmation
    : state.audience === "participants" && (!eligible || hasCrowd(approval));
  const card = isCardHidden && eligible?.length !== 0 ? undefined : cardOf(run, id);
  const direct = [...run.posts.byKey.values()].filter(({ request, ts }) => ts && request === id);
  const times = [...direct, ...(card ? [card] : [])].map(({ intendedAt }) => intendedAt);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Tells the run what has been posted. Until then its cards are drawn again whenever their deadline would differ. */
export class SeenApprovals {
  private isRedrawPlanned = false;

  constructor(
    private readonly engine: Engine,
    private readonly run: RunParts,
  ) {}

  follow(state: RunState): void {
    const { background, id } = this.run;
    for (const approval of state.openRequests) {
      if (approval.kind !== "approval" || !isUnseen(approval)) continue;
      const at = seenAt(this.run, state, approval);
      if (at === undefined) this.planRedraw(approval);
      else {
        const seen = { type: "seen", request: approval.id, at } as const;
        background.start(`seen ${approval.id}`, async () => {
          await this.engine.tell(id, seen);
        });
      }
    }
  }

  private planRedraw(approval: Approval): void {
    if (this.isRedrawPlanned) return;
    this.isRedrawPlanned = true;
    const { background, redraw } = this.run;
    const now = background.clock.now();
    // Not as work of its own, which would keep the run from rest. A run at rest has nothing left to post.
    background.sleep(countsFrom(approval, now) - now + 1).then(
      () => {
        this.isRedrawPlanned = false;
        if (!background.isIdle) redraw();
      },
      () => {},
    );
  }
}
