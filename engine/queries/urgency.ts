import type { Request } from "../rules/state.js";
import type { Database } from "../store/database.js";
import { facet, liveRun } from "../store/listing.js";

const PAGE = 100;

/** A message is what these wait for. */
const listening: Request["kind"][] = ["question", "presence", "worker"];

/** These take a message too: an agent at work, a form, and an approval's consultation. */
const attentive = ["running", "needs_input", "awaiting_approval"].map((status) => facet("status", status));

/**
 * The unfinished runs begun by `since`: first those where a missed message holds up most, and of those
 * the newest. They come in pages, so that waiting runs take no memory until their turn.
 */
export class RunsByUrgency {
  private readonly given = new Set<string>();
  private readonly facets = [...attentive, liveRun];
  private hasAsked = false;
  private last?: { _id: string; startedAt: number };

  constructor(
    private readonly database: Database,
    private readonly since: number,
  ) {}

  /** Undefined when there are no more. */
  async next(): Promise<string[] | undefined> {
    const runs = this.hasAsked ? await this.page() : await this.waitingForMessage();
    this.hasAsked = true;
    return runs?.filter((run) => !this.given.has(run) && this.given.add(run));
  }

  private async waitingForMessage(): Promise<string[]> {
    const asked = await this.database.requests
      .find(
        {
          kind: { $in: listening },
          $or: [{ kind: { $ne: "worker" } }, { "worker.state": "awaiting_input" }],
        },
        "run",
      )
      .sort({ openedAt: -1 })
      .lean();
    return asked.map(({ run }) => run);
  }

  private async page(): Promise<string[] | undefined> {
    const [facets] = this.facets;
    if (facets === undefined) return undefined;
    const { startedAt = this.since, _id = "~" } = this.last ?? {};
    const runs = await this.database.runs
      .find(
        { facets, startedAt: { $lte: startedAt }, $nor: [{ startedAt, _id: { $gte: _id } }] },
        "startedAt",
      )
      .sort({ startedAt: -1, _id: -1 })
      .limit(PAGE)
      .lean();
    this.last = runs[PAGE - 1];
    if (!this.last) this.facets.shift();
    return runs.map((run) => run._id);
  }
}
